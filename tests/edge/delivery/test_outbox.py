import base64
import json
from contextlib import closing

import pytest

from kgwatch.edge.delivery.outbox import Outbox
from kgwatch.edge.delivery.receivers import Mqtt, Webhook
from rig.servers import wait_for


def post(outbox, state, *numbers):
    for number in numbers:
        outbox.put(json.dumps({"message_id": str(number)}))
    with outbox.saving(state):
        pass


def ids(messages):
    return [int(message["message_id"]) for message in messages]


@pytest.mark.parametrize("status", [503, 401, 302])
def test_messages_outlast_an_outage_and_a_restart_in_order(state, hook, status):
    hook.status = status
    with closing(Outbox(state, [Webhook(hook.url)])) as outbox:
        post(outbox, state, 1, 2, 3)
        assert wait_for(lambda: outbox.routes["webhook"].problem, "a failure") == f"HTTP {status}"
    hook.status = 204
    for number in (4, 5):
        with closing(Outbox(state, [Webhook(hook.url)])) as outbox:
            post(outbox, state, number)
            outbox.drain(30)
            post(outbox, state)
    assert ids(hook.messages) == [1, 2, 3, 4, 5]


def test_a_full_outbox_drops_the_oldest_and_counts_them(state, hook):
    hook.status = 503
    with closing(Outbox(state, [Webhook(hook.url)], limit=3)) as outbox:
        post(outbox, state, *range(10))
        post(outbox, state)
        with state.reading() as db:
            assert db.execute("SELECT count(*) FROM outbox").fetchone()[0] == 3
        hook.status = 204
        outbox.drain(30)
    assert ids(hook.messages) == [7, 8, 9]
    assert outbox.routes["webhook"].dropped == 7


def test_a_message_that_is_refused_for_good_does_not_block_the_rest(state, hook):
    with closing(Outbox(state, [Webhook(hook.url)])) as outbox:
        for hook.status in (422, 204):
            post(outbox, state, hook.status)
            outbox.drain(30)
    assert ids(hook.messages) == [204]


def test_the_webhook_gets_its_login_and_a_key_for_repeats(hook):
    Webhook(hook.url.replace("//", "//me:p%40ss@")).send('{"message_id": "abc-1"}')
    ((headers, _),) = hook.accepted
    assert headers["Idempotency-Key"] == "abc-1"
    assert base64.b64decode(headers["Authorization"].removeprefix("Basic ")) == b"me:p@ss"


def test_a_broker_outage_holds_up_no_other_receiver_and_loses_nothing(state, hook, mosquitto):
    heard = mosquitto.subscribe()
    with closing(Outbox(state, [Mqtt(mosquitto.url), Webhook(hook.url)])) as outbox:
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
