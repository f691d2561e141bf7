from remit.brain.focus import files_for

FILES = {f"app/part{n}.py": b"import logging\nlimit = round_price(1)\n" * (n + 1) for n in range(12)} | {
    "app/money.py": b"import logging\ndef round_price(value): pass\n",
    "app/mail.py": b"import logging\ndef send(): 'Retries a bounced letter.'\n",
    "tests/test_mail.py": b"bounced letter\n" * 9,
    "notes.txt": b"bounced letter",
}


def chosen(task, files=FILES):
    return list(files_for(task, sorted(files), files.get))


def test_the_definer_of_a_name_and_the_holder_of_rare_words_are_chosen():
    assert chosen("round_price is off by a cent") == ["app/money.py"]
    assert chosen("Bouncing letters get lost") == ["app/mail.py"]
    assert chosen("Tidy test_mail.py.")[0] == "tests/test_mail.py"


def test_words_that_fit_every_file_or_none_choose_nothing():
    assert chosen("Improve the logging") == chosen("Сделай это") == chosen("") == []


def test_in_a_huge_repository_only_files_whose_path_fits_are_read():
    files, read = FILES | {f"lib/m{n}.py": b"bounced" for n in range(11_000)}, []

    found = files_for("bounced mail", sorted(files), lambda path: read.append(path) or files[path])

    assert list(found) == read == ["app/mail.py"]
