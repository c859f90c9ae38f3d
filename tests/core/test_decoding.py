from random import Random

import pytest

from autograder.base.text_files import decoded_with_guess

NAMES = {
    "cp1252": "François Lefèvre, Amélie Côté, Jérôme Béranger, Hélène Noël",
    "cp1250": "Jiří Dvořák, Tomáš Černý, Kateřina Nováková, Zdeněk Růžička",
    "cp1254": "Ayşe Yılmaz, Çağrı Öztürk, Gülşen Doğan, İbrahim Şahin",
    "cp1253": "Γιώργος Παπαδόπουλος, Μαρία Νικολάου, Ελένη Γεωργίου, Νίκος Δημητρίου",
    "cp1251": "Иван Петров, Мария Смирнова, Алексей Кузнецов, Ольга Попова",
    "cp874": "สมชาย ใจดี, สุดา รักไทย, วิชัย ศรีสุข, มาลี ทองคำ",
    "cp950": "王小明, 陳美玲, 林志豪, 張雅婷",
    "gbk": "王小明, 陈美玲, 林志豪, 张雅婷",
    "cp932": "山田太郎, 佐藤花子, 鈴木一郎, 高橋さくら",
    "cp949": "김민준, 이서연, 박지훈, 최수빈",
    "mac_roman": "François Lefèvre, Jürgen Müller, José Muñoz, Zoë Hélène",
}


@pytest.mark.parametrize("encoding", [*NAMES, "utf-8-sig", "utf-16"])
def test_a_roster_is_read_in_its_code_page_which_is_named(encoding):
    names = NAMES.get(encoding, NAMES["cp950"]).split(", ")
    roster = "id,name\r\n" + "".join(f"b0{number},{name}\r\n" for number, name in enumerate(names))
    text, guess = decoded_with_guess(roster.encode(encoding))
    assert (text, bool(guess)) == (roster, encoding in NAMES)


def test_text_is_found_after_a_large_picture():
    text = "iVBORw0KGgo" * 30_000 + "\nUne valeur extrême suffit à déplacer la moyenne, c’est très gênant."
    assert decoded_with_guess(text.encode("cp1252")) == (text, "Windows-1252")


def test_bytes_that_are_no_text_are_said_to_be_so():
    assert decoded_with_guess(Random(0).randbytes(500))[1] == "binary data"
