"""The code that puts an experiment on a site."""

import json
import shlex

from likelier.live.design import Configuration

_PAGE = """\
import {{ OpenFeature }} from "@openfeature/web-sdk";
import {{ OFREPWebProvider }} from "@openfeature/ofrep-web-provider";
import {{ provider }} from {script};

const flags = provider(OFREPWebProvider, {{ baseUrl: {url}, token: {token} }});
const visitor = {{ {context} }};
await OpenFeature.setProviderAndWait(flags, visitor).catch(console.warn);
const client = OpenFeature.getClient();

// Where the variant is shown:
const variant = client.get{type}Value({key}, {value});
// Where each thing happens, with {{ value: 19.9 }} for an amount:
"""
_PYTHON = """\
import likelier as lk

experiments = lk.Client({url}, {token})

# Where the variant is shown:
variant = experiments.variant({key}, user_id, {control}{attributes})
# Where each thing happens, with a third argument for an amount:
"""
_TYPES = {bool: "Boolean", str: "String", int: "Number", float: "Number"}


def snippets(key: str, design: Configuration, url: str, token: str) -> dict[str, str]:
    """The code, by what it is for."""

    def curl(call: str, **fields: str) -> str:
        header = f"Authorization: Bearer {token}"
        return shlex.join(["curl", f"{url}/api/{call}", "-H", header, "-d", json.dumps(fields)])

    names = dict.fromkeys([*design.settings.audience, *design.settings.segments])
    pairs, events = [f'{_literal(name)}: "…"' for name in names], [*map(_literal, design.events)]
    given = {"key": key, "url": url, "token": token, "script": f"{url}/likelier.js"}
    given |= {"control": design.variants[0], "value": design.values[0]}
    parts = {name: _literal(value) for name, value in given.items()} | {
        "type": _TYPES.get(type(design.values[0]), "Object"),
        "context": ", ".join(["targetingKey: userId", *pairs]),
        "attributes": f", {{{', '.join(pairs)}}}" if pairs else "",
    }
    calls = [curl("assign", experiment=key, unit="user-1")]
    calls += [curl("track", unit="user-1", metric=event) for event in design.events]
    return {
        "A web page": _PAGE.format(**parts) + "\n".join(f"client.track({x});" for x in events),
        "Python": _PYTHON.format(**parts)
        + "\n".join(f"experiments.track(user_id, {x})" for x in events),
        "Any other language": "\n".join(calls),
    }


def _literal(value: object) -> str:
    """For JavaScript and Python alike. It cannot end a script's element either."""
    return json.dumps(value, ensure_ascii=False).replace("<", "\\u003c")
