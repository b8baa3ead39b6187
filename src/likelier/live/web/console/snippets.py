"""The code that puts an experiment on a site."""

import json
import shlex

from likelier.live.design import Configuration

_PAGE = """\
import {{ OpenFeature }} from "@openfeature/web-sdk";
import {{ OFREPWebProvider }} from "@openfeature/ofrep-web-provider";
import {{ provider }} from "./likelier.js"; // a copy of {script}

const flags = provider(OFREPWebProvider, {{ baseUrl: {url}, token: {token} }});
const visitor = {{ {context} }};
await OpenFeature.setProviderAndWait(flags, visitor).catch(console.warn);
const client = OpenFeature.getClient();

// Where the variant is shown:
const variant = client.get{type}Value({key}, {value});
// Where each thing happens:
"""
_PYTHON = """\
import likelier as lk

experiments = lk.Client({url}, {token})

# Where the variant is shown:
variant = experiments.variant({key}, user_id, {control}{attributes})
# Where each thing happens:
"""
_TYPES = {bool: "Boolean", str: "String", int: "Number", float: "Number"}


def snippets(key: str, design: Configuration, url: str, token: str) -> dict[str, str]:
    """The code, by what it is for."""

    def curl(call: str, **fields: object) -> str:
        header = f"Authorization: Bearer {token}"
        return shlex.join(["curl", f"{url}/api/{call}", "-H", header, "-d", json.dumps(fields)])

    names = dict.fromkeys(
        [*design.settings.audience, *design.settings.segments, *design.settings.personalise_by]
    )
    pairs = [f'{_literal(name)}: "…"' for name in names]
    given = {"key": key, "url": url, "token": token}
    given |= {"control": design.variants[0], "value": design.values[0]}
    parts = {name: _literal(value) for name, value in given.items()} | {
        "script": f"{url}/likelier.js",
        "type": _TYPES.get(type(design.values[0]), "Object"),
        "context": ", ".join(["targetingKey: userId", *pairs]),
        "attributes": f", {{{', '.join(pairs)}}}" if pairs else "",
    }
    page, python = _PAGE.format(**parts), _PYTHON.format(**parts)
    shell = curl("assign", experiment=key, unit="user-1") + "\n"
    counted = {
        x.column for x in design.metrics.values() if x.kind in ("rate", "count") and not x.event
    }
    valued = {x.column for x in design.metrics.values() if x.kind not in ("rate", "count")}
    for event in design.events:
        name, has_value = _literal(event), event in valued or event not in counted
        page += f"client.track({name}{', { value: amount }' if has_value else ''});\n"
        python += f"experiments.track(user_id, {name}{', amount' if has_value else ''})\n"
        shell += (
            curl("track", unit="user-1", metric=event, **({"value": 19.9} if has_value else {}))
            + "\n"
        )
    return {"A web page": page, "Python": python, "Any other language": shell}


def _literal(value: object) -> str:
    """For JavaScript and Python alike. It cannot end a script's element either."""
    return json.dumps(value, ensure_ascii=False).replace("<", "\\u003c")
