from confliflow.markdown import markdown_table


def test_cells_stay_text_and_column_names_stay_readable():
    table = markdown_table(["a|b", "n"], [["<b>_x_\n[y](z)", 1], ["event_day", 2]], numeric=True)
    assert table.splitlines() == [
        r"| a\|b | n |",
        "| --- | ---: |",
        r"| \<b\>\_x\_ \[y\](z) | 1 |",
        "| event_day | 2 |",
    ]
