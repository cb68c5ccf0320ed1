"""One test case a rule. One that could not run is an error, so an incomplete audit never looks green."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from audit.report.gist import place
from audit.report.migration import ledger_of
from audit.report.render import common
from audit.report.results import Report, Result
from audit.wording import printable

OUTCOMES = {
    "fail": "failure",
    "not_run": "error",
    "waived": "skipped",
    "not_applicable": "skipped",
    "deselected": "skipped",
}


def render_junit(report: Report) -> str:
    root = Element("testsuites")
    suite = SubElement(
        root, "testsuite", name=f"audit {printable(report.subject)}", timestamp=printable(report.run.date)
    )
    properties = SubElement(suite, "properties")
    facts = [("verdict", report.verdict), ("scope", report.scope), ("settings", report.run.settings_file)]
    if report.simulated:
        facts.append(("simulated", common.SIMULATED))
    facts += [("waiver", line) for line in common.waiver_lines(report)]
    for name, value in facts:
        if value:
            SubElement(properties, "property", name=name, value=printable(value))
    left_out = common.models_left_out(report)
    for result in report.results:
        _add_case(suite, result)
        for model in left_out.get(result.rule, ()):
            case = _case(suite, f"audit.{result.family}", f"{result.rule} for {model}")
            cells = (
                cell for cell in ledger_of(report).cells if (cell.rule, cell.model) == (result.rule, model)
            )
            reasons = dict.fromkeys(skip.reason for cell in cells for skip in cell.skips)
            SubElement(case, "skipped", message=printable(" ".join(reasons)))
    for name, sentences in common.requirements(report).items():
        SubElement(_case(suite, "audit.required", name), "error", message=" ".join(sentences))
    if report.verdict == "incomplete" and suite.find("testcase/error") is None:
        SubElement(_case(suite, "audit", "scope"), "error", message=printable(report.scope))
    for counter, path in (
        ("tests", ""),
        ("failures", "/failure"),
        ("errors", "/error"),
        ("skipped", "/skipped"),
    ):
        for element in (root, suite):
            element.set(counter, str(len(suite.findall(f"testcase{path}"))))
    # Jenkins' schema allows it only on a suite.
    del root.attrib["skipped"]
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _case(suite: Element, classname: str, name: str) -> Element:
    return SubElement(suite, "testcase", classname=printable(classname), name=printable(name))


def _add_case(suite: Element, result: Result) -> None:
    case = _case(suite, f"audit.{result.family}", result.rule)
    details = [line for f in result.findings for line in (f"{common.label(f)} {place(f)}", *common.lines(f))]
    details += map(printable, result.lacking)
    if outcome := OUTCOMES.get(result.status):
        reasons = [f"{place(f)}: {' '.join(common.lines(f))}".lstrip(": ") for f in result.findings]
        message = printable([*reasons, *result.lacking, common.STATUS_LABELS[result.status]][0])
        SubElement(case, outcome, message=message).text = "\n".join(details)
    else:
        said = [f"{result.status}: {result.claim}", *result.established]
        SubElement(case, "system-out").text = "\n".join([*map(printable, said), *details])
