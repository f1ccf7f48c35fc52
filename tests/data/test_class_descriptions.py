import pytest

from headstart.data.class_descriptions import read_classes
from headstart.display.progress import Messages


@pytest.mark.parametrize(
    "content",
    [
        "name,description\nlate,not here, yet\nbilling\n",
        'Our classes\n\nName;Description\nlate;"not here, yet"\nbilling;\n',
        'sep=,\nname,description,\nlate,"not here, yet",\nbilling,,\n',
        '```csv\ndescription,label\n"not here, yet",late\n,billing\n```\n',
        "id\tclass\tdescription\tremarks\n1\tlate\tnot here, yet\tchecked\n2\tbilling\n",
        "label\nlate: not here, yet\nbilling\n",
    ],
)
def test_a_title_a_header_or_another_column_is_no_class(content, tmp_path):
    (tmp_path / "a.csv").write_text(content, "utf-8")
    assert read_classes(tmp_path / "a.csv") == {"late": "not here, yet", "billing": ""}


def test_a_class_may_be_called_description_or_name(tmp_path):
    (tmp_path / "a.txt").write_text("name\ndescription: asks what it is\n", "utf-8")
    assert read_classes(tmp_path / "a.txt") == {"name": "", "description": "asks what it is"}


@pytest.mark.parametrize(
    ("names", "saved_as", "told"),
    [
        (["€1 fee", "1£ charge"], "utf-8", None),
        (["reclamação", "entrega"], "cp1252", None),
        (["好评", "差评"], "gbk", "gbk"),
        (["оплата", "возврат"], "utf-8", "cp1251"),
    ],
)
def test_names_keep_their_letters_and_a_guess_is_pointed_out(names, saved_as, told, tmp_path):
    (tmp_path / "a.txt").write_text("\n".join(names), saved_as)
    messages = Messages(quiet=True)
    assert list(read_classes(tmp_path / "a.txt", told, messages)) == names
    assert bool(messages.warnings) == (saved_as == "cp1252")
