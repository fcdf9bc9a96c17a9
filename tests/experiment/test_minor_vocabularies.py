import bovw


def test_feature_kinds_after_the_first_get_fewer_words(lab):
    run = lab.run(
        "features=[dense_sift,filter_bank]",
        "vocabulary.size=12",
        "vocabulary.minor_size=5",
        "encoding.levels=0",
    )
    words = {name: channel.words for name, channel in bovw.load(run.folder).chain.channels.items()}
    assert words == {"dense_sift": 12, "filter_bank": 5} and run.result["vectors"]["length"] == 17
