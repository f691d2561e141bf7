from remit.secrets import assignments


def finds(line):
    data = line.encode()
    start = data.index(b"PASS")
    return assignments.find(data, start, start + 4) is not None


def test_a_go_test_that_passed_is_no_password():
    name = "TestClientIPFromHeader/ipv4_with_port"
    assert not finds(f"--- PASS: {name} (0.00s)\n")
    assert not finds(f"ok\n    --- PASS: {name} (12.50s)\n")
    assert finds(f"PASS: {name}\n")
    assert finds(f"--- PASS: {name}\n")
