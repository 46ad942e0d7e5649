import openpyxl

from glmpy import read_data


def test_merged_labels_and_a_hidden_first_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["scratch"])
    book.active.sheet_state = "hidden"
    sheet = book.create_sheet("Trial")
    for row in [["arm", "dose"], ["control", 1], [None, 2], ["treated", 3], [None, 4], [None, 5]]:
        sheet.append(row)
    sheet.merge_cells("A2:A3")
    sheet.merge_cells("A4:A5")
    book.active = 1
    book.save(tmp_path / "trial.xlsx")
    table = read_data(tmp_path / "trial.xlsx")
    assert table.arm.fillna("").tolist() == ["control", "control", "treated", "treated", ""]
