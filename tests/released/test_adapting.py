"""A released box, whose graph holds a provisional change, goes on adapting."""

from dataclasses import replace

import numpy as np

from kgwatch.adaptation.adapter import Adapter
from kgwatch.adaptation.settings import AdaptSettings
from kgwatch.edge.store.database import State, fact
from kgwatch.edge.store.segments import load_memory
from kgwatch.edge.store.versions import load_version
from kgwatch.inference.bundle import Bundle


def test_a_format_1_graph_learns_a_new_mission_from_its_stored_verdicts(released):
    with State.open(released / "state").reading() as db:
        before, memory = load_version(db).graph_state, load_memory(db, fact(db, "clock_s"))
    renamed = [replace(s, mission="Crash") for s in memory.reviewed if s.verdict]
    adapter = Adapter(Bundle.open(released / "bundle"), AdaptSettings())
    update = adapter.update(before, replace(memory, reviewed=renamed))
    assert update.graph_state.titles == (*before.titles, "Crash"), update.reason
    assert "or now" in "".join(before.titles)
    assert np.array_equal(update.graph_state.concepts, before.concepts)
