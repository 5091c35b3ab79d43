import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgwatch.edge.store import versions
from kgwatch.edge.store.database import State
from kgwatch.edge.store.versions import (
    Version,
    add_step,
    add_version,
    in_force,
    load_version,
    parents,
    roll_back,
    vetoes,
)
from kgwatch.errors import KgwatchError
from kgwatch.graph.concepts import ConceptGraph
from kgwatch.inference.graph_state import GraphState

GRAPH = ConceptGraph("Fall", (("stumble",),), ())


def add(db, mark, parent=None, bundle="b"):
    graph_state = GraphState((GRAPH,), np.full((1, 2), mark, np.float32))
    number = add_version(db, Version(0, bundle, parent, graph_state, {}, []))
    add_step(db, "adapted" if parent else "installed", number, "")
    return number


def vetoed(db):
    return [(before.concepts[0, 0], after.concepts[0, 0]) for before, after in vetoes(db, "b")]


def test_a_rollback_vetoes_what_it_undid_until_that_is_restored(state):
    with state.writing() as db:
        add(db, 4, add(db, 3, add(db, 2, add(db, 1))))
        roll_back(db)
        assert (in_force(db), vetoed(db)) == (3, [(3, 4)])
        roll_back(db, 1)
        assert (in_force(db), vetoed(db)) == (1, [(1, 2), (2, 3), (3, 4)])
        roll_back(db, 3)
        assert (in_force(db), vetoed(db)) == (3, [(3, 4)])


@pytest.mark.parametrize(
    ("target", "message"),
    [(None, "nothing to undo"), (1, "another bundle"), (2, "already"), (10**30, "kept: 1, 2")],
)
def test_a_rollback_that_cannot_be_done_says_why(state, target, message):
    with state.writing() as db:
        add(db, 1, bundle="older")
        add(db, 2)
        with pytest.raises(KgwatchError, match=message):
            roll_back(db, target)


@given(st.lists(st.one_of(st.just("update"), st.integers(0, 20)), max_size=40))
def test_versions_stay_bounded_and_always_lead_back_to_the_bundles_own(tmp_path_factory, actions):
    with (
        pytest.MonkeyPatch.context() as patch,
        State.claim(tmp_path_factory.mktemp("state")) as state,
        state.writing() as db,
    ):
        patch.setattr(versions, "KEPT_VERSIONS", 3)
        patch.setattr(versions, "KEPT_VETOES", 2)
        add(db, 0)
        for action in actions:
            others = sorted(set(parents(db)) - {in_force(db)})
            if action == "update":
                add(db, 0, in_force(db))
            elif others:
                roll_back(db, others[action % len(others)])
            assert len(parents(db)) <= 3 + 2 * 2 + 2
        while load_version(db).parent is not None:
            roll_back(db)
        assert in_force(db) == 1
