import pandas as pd

from bsim.core import spreadsheets


def test_text_that_a_spreadsheet_would_run_is_guarded_and_reads_back_whole(tmp_path):
    table = pd.DataFrame({"text": ["=a", "'b", "-c", "@d", "NA", "e"], "number": range(-3, 3)})
    path = tmp_path / "table.csv"
    path.write_text(spreadsheets.csv_text(table))
    assert pd.read_csv(path)["text"][:4].str.startswith("'").all()
    assert spreadsheets.read_csv(path).to_numpy().tolist() == table.to_numpy().tolist()
