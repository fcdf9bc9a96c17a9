trials:
  trial_1:
    vocabulary.size: '2'
    seed: '0'
  trial_2:
    vocabulary.size: '2'
    seed: '1'
  trial_3:
    vocabulary.size: '8'
    seed: '0'
  trial_4:
    vocabulary.size: '8'
    seed: '1'
