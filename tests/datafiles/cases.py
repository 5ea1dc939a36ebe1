"""One small table, saved in many ways."""

import numpy as np

VALUES = np.array([[0.5, -1.25, 3.0], [1234.5, 2.0, 0.001], [-7.0, 0.125, 42.0]])
BODY = "0.5,-1.25,3\n1234.5,2,0.001\n-7,0.125,42\n"
CLEAN = "größe,b_2,y\n" + BODY
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def each_line(text, change):
    return "".join(change(at, line) + "\n" for at, line in enumerate(text.splitlines()))


SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "aligned by spaces": CLEAN.replace(",", "   "),
    "space after comma": CLEAN.replace(",", ", "),
    "quoted": each_line(CLEAN, lambda _, line: '"' + line.replace(",", '","') + '" '),
    "quoted decimal commas": each_line(
        GERMAN, lambda _, line: '"' + line.replace(";", '","') + '"'
    ),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "thousands points": GERMAN.replace("1234,5", "1.234,5"),
    "thousands spaces": GERMAN.replace("1234,5", "1\u202f234,5"),
    "thousands apostrophes": CLEAN.replace("1234.5", "1'234.5"),
    "exponents": GERMAN.replace("0,001", "1,00E-03"),
    "minus signs": CLEAN.replace("-", "\u2212"),
    "full-width digits": CLEAN.replace("42", "４２"),
    "windows": CLEAN.replace("\n", "\r\n") + "\x1a",
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators below the header": "größe,b_2,y\n" + BODY.replace("\n", ",\n"),
    "empty first column": each_line(CLEAN, lambda _, line: "," + line),
    "title": "Results, May\n" + CLEAN,
    "padded title": "2024 results,,\n,,\n" + CLEAN,
    "title with semicolons": "Results, 1 to 3\n\n" + GERMAN,
    "details": "Samples:,3\nExported,2024-01-02\n2024-01-02\n" + CLEAN,
    "group names": "inputs,,outputs\n" + CLEAN,
    "comments": "# made by hand, 2024\n" + CLEAN.replace("\n-7", "\n# 1,2,3\n-7"),
    "numpy header": "# " + CLEAN.replace(",", " "),
    "code fence": "```csv\n" + CLEAN + "```\n",
    "excel's sep line": "sep=;\n" + GERMAN,
    "pandas index": each_line(CLEAN, lambda at, line: f"{9 - at if at else ''},{line}"),
    "pandas index read back": each_line(CLEAN, lambda at, line: f"{at or 'Unnamed: 0'},{line}"),
    "r row names": each_line(CLEAN, lambda at, line: f'"{at}",{line}' if at else line),
    "header in capitals": CLEAN.replace("b_2,y", "B 2 , Y"),
    "decomposed accent": CLEAN.replace("ö", "o\u0308"),
}
FILES = {name: text.encode() for name, text in SAVED.items()} | {
    encoding: GERMAN.encode(encoding)
    for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
}
