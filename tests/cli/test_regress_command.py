import re
from pathlib import Path

import pytest
from PIL import Image

from bovw.cli.main import main

HOUSES = "area,price\n1600,220\n1400,180\n2100,350\n2400,500\n"


@pytest.fixture
def regress(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(text, *options, target="price", plot=False):
        Path("t.csv").write_bytes(text.encode())
        with monkeypatch.context() as patch:
            if not plot:
                patch.setattr("bovw.cli.regress.plot_fit", lambda *_: None)
            status = main(["regress", "t.csv", "--target", *target.split(), *options])
        return status, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(
    "text",
    [
        HOUSES,
        "\ufeffSales, 2024;;\r\n\r\nTown;area;Price\r\n"
        "A;1.600;220,0\r\nB;1.400;180\r\nC;2.100;350\r\nD;2.400;500",
        'area,price\n"1,600",$220.00\n"1,400",$180.00\n"2,100",$350.00\n"2,400",$500.00\nTotal,1250\n',
        "\tarea\tprice\n0\t1 600\t2,2E2\n1\t1400\t180\n2\t2100\t350\n3\t2400\t500\n4\tNA\t7\nSource: ours\n",
    ],
)
def test_house_prices_however_they_are_saved(regress, text):
    status, output = regress(text)
    assert status == 0
    assert re.search(r"on 4 rows.*intercept +-270.916\narea +0.311155\n\nR² +0.9693", output, re.DOTALL)


def test_a_number_in_doubt_needs_the_option(regress):
    text = "area;price\n1.600;220\n1.400;180\n2.100;350\n2.400;500\n"
    assert "line 2: '1.600' under 'area' could have decimals or thousands" in regress(text)[1]
    assert " 0.311155" in regress(text, "--decimal", "comma")[1]
    assert " 311.155" in regress(text, "--decimal", "point")[1]


def test_collinear_columns_are_pointed_out(regress):
    output = regress("a,b,price\n1,2,5\n2,4,10\n4,8,20\n")[1]
    assert "minimum-norm" in output and re.search(r"\na +1\nb +2\n", output)


def test_ridge_on_chosen_features(regress):
    text = "a,b,price\n-1,5,7\n0,1,10\n1,4,13\n"
    assert re.search(r"intercept +10\na +2\n\n", regress(text, "--features", "a", "--ridge", "1")[1])
    assert "λ = 0, chosen" in regress(text, "--features", "a", "--ridge", "auto")[1]


def test_the_plot_has_per_row_per_target_and_takes_titles_as_text(regress):
    assert regress("$a_$,猫,price\n1,2,3\n2,1,5\n4,4,4\n", target="price 猫", plot=True)[0] == 0
    assert Image.open("t-fit.png").size == (1100, 880)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (HOUSES.replace("price", "prize"), [], "Did you mean 'prize'"),
        (HOUSES.replace("2100", "21OO"), [], "line 4: '21OO' under 'area' is not a number"),
        (HOUSES.replace("2100", "1e999"), [], "over the limit"),
        ("area,price\n1,2\n2,\n", [], "1 complete rows"),
        ("town,price\nA,2\nB,3\nC,4\n", [], "no column of numbers"),
        (HOUSES, ["--features", "price"], "both a target and a feature"),
        (HOUSES, ["--ridge", "-1"], "at least 0"),
        (HOUSES, ["--folds", "1"], "at least 2"),
        (HOUSES, ["--plot", "t.csv"], "End its name in"),
    ],
)
def test_bad_input_is_named(regress, text, options, message):
    status, output = regress(text, *options)
    assert status == 2 and message in output
