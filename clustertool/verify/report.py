"""A run as data for people, with identical results folded, and as JUnit XML."""

from __future__ import annotations

import re
from collections import Counter
from itertools import groupby
from typing import Any
from xml.etree import ElementTree

from clustertool.model.cluster import Cluster
from clustertool.model.ranges import fold
from clustertool.verify.results import FAILED, NOT_TRIED, OUTCOMES, PASSED, SKIPPED, Result
from clustertool.verify.run import Run

MAX_DETAIL = 2000
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# Not tried is an error: CI shows a skip as success.
_JUNIT_TAGS = {FAILED: "failure", NOT_TRIED: "error", SKIPPED: "skipped"}


def summarise(cluster: Cluster, run: Run) -> dict[str, Any]:
    counts = Counter(result.outcome for result in run.results)
    return {
        "cluster": cluster.name,
        "passed": counts[PASSED] > 0 and not counts[FAILED] and not counts[NOT_TRIED],
        "counts": {outcome: counts[outcome] for outcome in OUTCOMES},
        "results": [
            entry
            for _, results in groupby(run.results, lambda result: result.check)
            for entry in _folded(cluster, list(results))
        ],
        "not_applicable": run.inapplicable,
    }


def _folded(cluster: Cluster, results: list[Result]) -> list[dict[str, str]]:
    alike: dict[tuple[int, str], list[Result]] = {}
    for result in results:
        alike.setdefault((OUTCOMES.index(result.outcome), _without_node(cluster, result)), []).append(result)
    return [
        {
            "check": _printable(group[0].check),
            "outcome": group[0].outcome,
            "nodes": fold([result.node for result in group if result.node]),
            "detail": _printable(group[0].detail if len({each.detail for each in group}) == 1 else common),
        }
        for (_, common), group in sorted(alike.items(), key=lambda entry: entry[0][0])
    ]


def _without_node(cluster: Cluster, result: Result) -> str:
    detail = result.detail
    if detail and result.node:
        stand_ins = dict.fromkeys(cluster.nodes[result.node].addresses.values(), "ADDRESS")
        stand_ins[result.node] = "NODE"
        detail = re.sub(r"[\w-]+(?:\.\d+){3}|[\w-]+", lambda word: stand_ins.get(word[0], word[0]), detail)
    return detail


def _printable(text: str) -> str:
    """Text from a node may hold escape sequences, which neither a terminal nor XML should get."""
    text = text[:MAX_DETAIL] + " ..." * (len(text) > MAX_DETAIL)
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def junit(cluster: Cluster, run: Run) -> bytes:
    counts = Counter(result.outcome for result in run.results)
    totals = {
        "tests": str(len(run.results)),
        "failures": str(counts[FAILED]),
        "errors": str(counts[NOT_TRIED]),
        "skipped": str(counts[SKIPPED]),
        "time": f"{sum(result.seconds for result in run.results):.3f}",
    }
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(suites, "testsuite", totals, name=cluster.name)
    for result in run.results:
        check, detail = _printable(result.check), _printable(result.detail)
        name = f"{check}[{result.node}]" if result.node else check
        case = ElementTree.SubElement(
            suite, "testcase", classname=check, name=name, time=f"{result.seconds:.3f}"
        )
        if tag := _JUNIT_TAGS.get(result.outcome):
            message = "could not be tried: " * (result.outcome == NOT_TRIED) + detail.partition("\n")[0]
            ElementTree.SubElement(case, tag, message=message).text = detail
    ElementTree.indent(suites)
    document: bytes = ElementTree.tostring(suites, encoding="utf-8", xml_declaration=True)
    return document + b"\n"
