import base64
import json
import socket
import threading
from contextlib import closing, suppress

import pytest

from kgwatch.edge.addresses import Address
from kgwatch.edge.delivery.mqtt import Mqtt
from kgwatch.edge.delivery.outbox import Outbox
from kgwatch.edge.delivery.receivers import Webhook
from kgwatch.edge.delivery.settings import DeliverySettings
from kgwatch.edge.tls import Trust
from rig.certificates import make_certificate
from rig.servers import Mosquitto, free_port, wait_for
from tests.programs import require_program


def webhook(url):
    return Webhook(Address.parse(url, ("http",), "a test"), Trust())


def mqtt(url, **settings):
    return Mqtt(
        Address.parse(url, ("mqtt", "mqtts"), "a test"), DeliverySettings("box", **settings)
    )


def post(outbox, state, *numbers):
    for number in numbers:
        outbox.put(json.dumps({"message_id": str(number)}))
    with outbox.saving(state):
        pass


def ids(messages):
    return [int(message["message_id"]) for message in messages]


@pytest.mark.parametrize("status", [503, 401, 302, 409])
def test_messages_outlast_an_outage_and_a_restart_in_order(state, hook, status):
    hook.status = status
    with closing(Outbox(state, [webhook(hook.url)])) as outbox:
        post(outbox, state, 1, 2, 3)
        assert wait_for(lambda: outbox.routes["webhook"].problem, "a failure") == f"HTTP {status}"
    hook.status = 204
    for number in (4, 5):
        with closing(Outbox(state, [webhook(hook.url)])) as outbox:
            post(outbox, state, number)
            outbox.drain(30)
            post(outbox, state)
    assert ids(hook.messages) == [1, 2, 3, 4, 5]


def test_a_full_outbox_drops_the_oldest_and_counts_them(state, hook):
    hook.status = 503
    with closing(Outbox(state, [webhook(hook.url)], limit=3)) as outbox:
        post(outbox, state, *range(10))
        post(outbox, state)
        with state.reading() as db:
            assert db.execute("SELECT count(*) FROM outbox").fetchone()[0] == 3
        hook.status = 204
        outbox.drain(30)
    assert ids(hook.messages) == [7, 8, 9]
    assert outbox.routes["webhook"].dropped == 7


def test_a_message_that_is_refused_for_good_does_not_block_the_rest(state, hook):
    with closing(Outbox(state, [webhook(hook.url)])) as outbox:
        for hook.status in (422, 204):
            post(outbox, state, hook.status)
            outbox.drain(30)
    assert ids(hook.messages) == [204]


def test_the_webhook_gets_its_login_and_a_key_for_repeats(hook):
    webhook(hook.url.replace("//", "//me:p%40ss@")).send('{"message_id": "abc-1"}')
    ((headers, _),) = hook.accepted
    assert headers["Idempotency-Key"] == "abc-1"
    assert base64.b64decode(headers["Authorization"].removeprefix("Basic ")) == b"me:p@ss"


def test_a_broker_outage_holds_up_no_other_receiver_and_loses_nothing(state, hook, mosquitto):
    heard = mosquitto.subscribe()
    with closing(Outbox(state, [mqtt(mosquitto.url), webhook(hook.url)])) as outbox:
        post(outbox, state, 1)
        outbox.drain(30)
        mosquitto.stop()
        post(outbox, state, 2, 3)
        wait_for(lambda: ids(hook.messages) == [1, 2, 3], "the webhook")
        wait_for(lambda: outbox.routes["mqtt"].problem, "the outage to show")
        mosquitto.start()
        outbox.drain(60)
        wait_for(lambda: any('"3"' in text for _, text in heard), "the subscriber")
    wait_for(lambda: heard[-1] == ("site/status", "offline"), "the goodbye")
    assert ("site/status", "online") in heard
    received = ids(json.loads(text) for topic, text in heard if topic == "site/events")
    assert list(dict.fromkeys(received)) == [1, 2, 3]


def test_a_publish_that_the_broker_denies_waits_until_it_is_allowed(state, tmp_path):
    require_program("mosquitto")
    (rules := tmp_path / "acl").write_text("topic readwrite site/status\n")
    with (
        Mosquitto(tmp_path, f"acl_file {rules}") as broker,
        closing(Outbox(state, [mqtt(broker.url)])) as outbox,
    ):
        post(outbox, state, 1)
        route = outbox.routes["mqtt"]
        assert "site/events: Not authorized" in wait_for(lambda: route.problem, "the denial")
        assert (route.sent, len(route.waiting)) == (0, 1)
        rules.write_text("topic readwrite site/#\n")
        broker.stop()
        broker.start()
        wait_for(lambda: route.sent, "the delivery")


def test_a_broker_s_certificate_is_checked_and_a_private_authority_can_be_trusted(tmp_path):
    require_program("mosquitto"), require_program("openssl")
    certificate, port = make_certificate(tmp_path), free_port()
    secure = f"listener {port} 127.0.0.1\ncertfile {certificate.file}\nkeyfile {certificate.key}"
    url = f"mqtts://127.0.0.1:{port}/site"
    with (
        Mosquitto(tmp_path, secure) as broker,
        closing(mqtt(url)) as wary,
        closing(mqtt(url, trust=Trust(certificate.authority.read_text()))) as trusting,
    ):
        heard = broker.subscribe()
        wary.open(), trusting.open()
        assert "certificate is not trusted" in wait_for(lambda: wary.problem, "the refusal")
        trusting.send("{}")
        wait_for(lambda: ("site/events", "{}") in heard, "the message")


@pytest.mark.parametrize("refusal", [b"\x20\x02\x00\x01", b""], ids=["says so", "hangs up"])
def test_a_broker_without_mqtt_5_is_spoken_to_in_3_1_1(refusal):
    def old_broker():
        for _ in range(2):
            with listener.accept()[0] as client, suppress(OSError):
                levels.append(client.recv(1000).partition(b"MQTT")[2][0])
                client.sendall(refusal if levels[-1] == 5 else b"\x20\x02\x00\x00")
                if levels[-1] == 4:
                    published.append(client.recv(1000))

    levels, published = [], []
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        closing(mqtt(f"mqtt://127.0.0.1:{listener.getsockname()[1]}/site")) as receiver,
    ):
        threading.Thread(target=old_broker, daemon=True).start()
        receiver.open()
        assert b"site/status" in wait_for(lambda: published, "the greeting")[0]
    assert levels == [5, 4]
