from bovw.results.tables import aligned, latex, markdown

TABLE = [["name", "n"], ["<b>x</b>", "1"], ["$a_b$", "2"], ["Öl/猫", "3"], ["[a|b]\n\\input", "5% ± 1"]]


def test_markdown_shows_markup_as_text():
    assert markdown(TABLE).splitlines()[2:] == [
        r"| \<b\>x\</b\> | 1 |",
        r"| \$a\_b\$ | 2 |",
        "| Öl/猫 | 3 |",
        r"| \[a\|b\]\\n\\input | 5% ± 1 |",
    ]


def test_latex_shows_markup_as_text():
    assert latex(TABLE).splitlines()[4:8] == [
        r"\textless{}b\textgreater{}x\textless{}/b\textgreater{} & 1 \\",
        r"\$a\_b\$ & 2 \\",
        r"Öl/猫 & 3 \\",
        r"{[}a\textbar{}b{]}\textbackslash{}n\textbackslash{}input & 5\% $\pm$ 1 \\",
    ]


def test_the_terminal_lines_up_wide_letters_and_gets_no_escapes():
    assert aligned([["猫猫", "a"], ["x", "\x1b[2J\udcff"]]).splitlines() == [
        "猫猫  a",
        r"x     \x1b[2J\udcff",
    ]
