"""What a trace holds of resources, QP states and asynchronous events."""

import pytest

from test_trace import events_in, local_qps, view


@pytest.mark.both
def test_resources_and_states(bench, tmp_path):
    trace = tmp_path / "run.trace"
    _, client = bench.pair("ib_send_bw -b -n 100 -s 64 -q 2 -e --use-srq",
                           client=f"--trace {trace}")
    events = events_in(bench, trace)
    made, gone = (sorted((event.kind, event.id) for event in events if event.type == name)
                  for name in ("allocate", "release"))
    assert made == gone
    assert {kind for kind, _ in made} >= {"device", "PD", "MR", "channel", "CQ", "SRQ", "QP"}
    for qp in local_qps(client):
        states = [event.state for event in events if event.type == "qp_state" and event.qp == qp]
        assert states == ["INIT", "RTR", "RTS"]
    assert "never released: none" in view(bench, f"report {trace}").stdout


def test_a_link_that_goes_down(bench, tmp_path):
    trace = tmp_path / "run.trace"
    bench.pair("ib_read_lat -n 1000 -u 18", client=f"--trace {trace}", client_sim="--link-down 50",
               status=None)
    assert 'async event="port error" port=1' in view(bench, f"report --top 1 {trace}").stdout
