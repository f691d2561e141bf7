import base64
import io
import json
import random

import msgspec
import ollama
import pydantic
import pytest
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from google import genai
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from PIL import Image as Pillow
from PIL.PngImagePlugin import PngInfo

from remit.core.conversation import Image, Message, UserText
from remit.core.errors import UsageError
from remit.gate.model_call import ImagesRefused
from remit.jobs.attachments.images import MAX_BYTES, prepared
from remit.models.images import most_tokens
from tests.attachments.support import images_sent, opened, picture
from tests.chat.support import chatting, run
from tests.models.test_sdk_oracles import known_part
from tests.support.llama import llama_server
from tests.support.model_client import Client
from tests.support.model_ollama_server import ollama_server
from tests.support.model_server import ModelServer, call, error, say


@pytest.fixture
def world(world):
    world.commit({"a.py": "a = 1\n", "shot.png": picture()})
    return world


def made(data):
    return prepared(data, "it", ())


def noise(side):
    pixels = Pillow.frombytes("RGB", (side, side), random.Random(0).randbytes(side * side * 3))
    pixels.save(file := io.BytesIO(), "PNG", compress_level=0)
    return file.getvalue()


@pytest.mark.parametrize("form", ["PNG", "JPEG", "GIF", "WEBP"])
def test_no_metadata_survives(form):
    exif, text = Pillow.Exif(), PngInfo()
    exif[0x010F], exif[0x0112] = "whereabouts", 6  # the maker, and a quarter turn
    text.add_text("Comment", "whereabouts")
    data = picture(form, exif=exif, pnginfo=text, comment=b"whereabouts", xmp=b"whereabouts")
    image = made(data + b"whereabouts")
    assert b"whereabouts" in data and b"whereabouts" not in base64.b64decode(image.base64)
    assert image.media_type == ("image/jpeg" if form == "JPEG" else "image/png")
    assert (
        opened(image.base64).size == (image.width, image.height) == ((64, 48) if form == "GIF" else (48, 64))
    )
    assert opened(image.base64).getpixel((5, 5)) == pytest.approx((255, 0, 0), abs=8)


@pytest.mark.parametrize(
    ("form", "mode", "colour", "seen"),
    [
        ("PNG", "RGBA", (9, 9, 9, 0), (255, 255, 255)),
        ("PNG", "I;16", 32768, (128, 128, 128)),
        ("PNG", "1", 0, (0, 0, 0)),
        ("JPEG", "CMYK", (0, 255, 255, 0), (255, 0, 0)),
    ],
)
def test_the_model_sees_what_a_person_would(form, mode, colour, seen):
    image = made(picture(form, mode=mode, colour=colour))
    assert opened(image.base64).getpixel((5, 5)) == pytest.approx(seen, abs=4)


def test_a_large_image_is_brought_within_the_limits_and_a_huge_one_refused():
    assert opened(made(picture(size=(9000, 300))).base64).size == (2000, 67)
    assert len(base64.b64decode(made(noise(2000)).base64)) <= MAX_BYTES
    with pytest.raises(UsageError, match="80 million pixels"):
        made(picture(size=(9000, 9000), mode="1", colour=0))


def check_typed(params):
    def check(request):
        assert known_part(pydantic.TypeAdapter(params).validate_python(request)) == request

    return check


def check_gemini(request):
    content = genai.types.Content.model_validate_json(json.dumps(request["contents"][0]))
    assert [part.inline_data.data[1:4] for part in content.parts[:2]] == [b"PNG", b"\xd8\xff\xe0"]


def check_ollama(request):
    sent = request["messages"][1]
    ours = ollama.Message(**sent | {"images": [ollama.Image(value=each) for each in sent["images"]]})
    assert ours.model_dump(exclude_none=True) == sent and request["options"]["num_ctx"] == 16_384


@pytest.mark.parametrize(
    ("provider", "model", "check"),
    [
        ("anthropic", None, check_typed(MessageCreateParamsStreaming)),
        ("openai", None, check_typed(CompletionCreateParamsStreaming)),
        ("azure", "gpt-6-sol", check_typed(ResponseCreateParamsStreaming)),
        ("gemini", None, check_gemini),
        ("ollama", None, check_ollama),
        ("openrouter", None, lambda request: request["messages"][1]["content"][0]["image_url"]),
    ],
)
def test_each_format_carries_images_and_bounds_their_cost_by_pixels(provider, model, check):
    images = (made(noise(700)), made(picture("JPEG", (2000, 2000))))
    with ModelServer([call("read"), say("Seen")]) as server, Client(server.env(provider, model)) as client:
        server.ollama.models["scripted"]["capabilities"] = ["completion", "tools", "vision"]
        client.messages = [UserText("Look.", images)]
        client.step()
        client.step()
    assert not server.rejections and [each.size for each in images_sent(server)] == [(700, 700), (2000, 2000)]
    for request, attempt, bill in zip(server.requests, client.attempts, server.bills, strict=True):
        check(request)
        assert 5000 < bill.prompt <= attempt["input_bound"] < 30_000 < attempt["request_bytes"] / 50


@pytest.mark.parametrize(
    ("model", "size", "documented"),
    [
        ("claude-sonnet-4-6", (1092, 1092), 1590),
        ("anthropic/claude-sonnet-5-5", (2000, 1800), 72 * 65),
        ("gpt-4o", (768, 2000), 85 + 170 * 8),
        ("gpt-4o-mini", (768, 2000), 2833 + 5667 * 8),
        ("gpt-4.1-nano", (1024, 1024), 1024 * 2.46),
        ("gemini-2.5-flash", (2000, 390), 258 * 16),
        ("gemini-3.5-flash", (10, 10), 1120),
        ("pixtral-12b", (1024, 1024), 64 * 65),
    ],
)
def test_the_bound_covers_each_familys_count(model, size, documented):
    assert most_tokens(model, Image("image/png", "", *size)) >= documented


def test_a_message_without_images_is_stored_as_ever():
    stored = b'{"type":"user","text":"Hi"}'
    assert msgspec.json.encode(msgspec.json.decode(stored, type=Message)) == stored


@pytest.mark.parametrize("command", ["run", "submit"])
def test_a_script_says_yes_with_send_images_and_not_with_confirm(world, command):
    given = ["--attach", "shot.png", "--read-only", "--confirm" if command == "run" else "--wait"]
    ran = run(world, [], *given, command=command)
    assert (ran.status, ran.sent) == (3, "") and "--send-images" in ran.err
    ran = run(world, [say("Red")], *given, "--send-images", command=command)
    assert ran.status == 0 and len(images_sent(ran.server)) == 1
    [yes] = [each for each in world.history() if each["action"] == "send_image"]
    assert (yes["initiator"], yes["category"], yes["arguments"]["to"]) == ("user", "network", ran.server.url)
    assert world.remit("history", "verify").returncode == 0


def test_a_local_model_gets_it_unasked_and_a_change_of_model_asks(world):
    with ModelServer([say("One"), say("Two"), say("Three")]) as server:
        env = server.env("local") | server.env("gemini")
        world.remit("trust", "--yes", env=env)
        assert (
            world.remit("run", "a", "--model", "local/scripted", "--attach", "shot.png", env=env).returncode
            == 0
        )
        moved = ["run", "b", "-c", "--model", env["REMIT_MODEL"]]
        assert world.remit(*moved, env=env).returncode == 3 and len(server.requests) == 1
        assert world.remit(*moved, "--send-images", env=env).returncode == 0
        assert world.remit("run", "c", "-c", env=env).returncode == 0
    assert [len(images_sent(server, each)) for each in range(3)] == [1, 1, 1] and not server.rejections


def test_the_gate_sends_no_image_that_was_not_agreed(world):
    skip_asking = (
        "from remit.jobs.attachments.gathering import Gatherer as G\nG.agree_to_images = lambda *a, **k: 0"
    )
    world.write({"site/sitecustomize.py": skip_asking}, world.home)
    ran = run(world, [], "--attach", "shot.png", env={"PYTHONPATH": str(world.home / "site")})
    assert (ran.status, ran.sent) == (3, "") and "You have not agreed to send this image" in ran.err


def test_no_on_a_terminal_sends_nothing(world):
    with chatting(world, [say("Without")]) as chat:
        chat.ask("/attach @shot.png")
        chat.send("look")
        chat.see("[y: yes, n: no]")
        chat.type("\r")
        chat.see("Nothing was sent.")
        assert not chat.server.requests
        chat.ask("/detach")
        chat.ask("look")
    assert images_sent(chat.server) == []


def test_an_image_that_is_excluded_later_is_not_sent_again(world):
    with ModelServer([say("One"), say("Two")]) as server:
        world.remit("trust", "--yes", env=server.env())
        world.remit("run", "a", "--attach", "shot.png", "--send-images", env=server.env())
        world.settings(exclude={"*": ["*.png"]})
        world.remit("run", "b", "-c", env=server.env())
    assert [len(images_sent(server, each)) for each in range(2)] == [1, 0]


def test_a_chat_goes_on_without_images_that_its_model_refuses_until_another_model_comes(world):
    script = [
        error(400, "Invalid content type. image_url is only supported by certain models."),
        say("A"),
        say("B"),
    ]
    with chatting(world, script, "--attach", "shot.png", "--send-images", provider="openai") as chat:
        chat.ask("look")
        chat.see("doesn't take the attached images")
        chat.ask("never mind")
        chat.ask("/model openai/gpt-4o")
        chat.ask("look again")
    assert [len(images_sent(chat.server, each)) for each in range(3)] == [1, 0, 1]
    assert b"image is left out" in chat.server.raw_requests[1]


def refusal_by(env):
    with Client(env) as client, pytest.raises(ImagesRefused) as refusal:
        client.messages = [UserText("Look.", (made(picture()),))]
        client.step()
    assert not client.waits
    return str(refusal.value)


def test_real_servers_with_a_text_model_refuse_clearly():
    with llama_server() as env:
        assert "image input is not supported" in refusal_by(env)
    with ollama_server() as url:
        assert "no vision" in refusal_by({"OLLAMA_HOST": url, "REMIT_MODEL": "ollama/smol"})
