# Filter responses, whose words are textons.
filter_bank:
  kind: filter_bank
