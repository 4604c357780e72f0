#!/usr/bin/env python3
"""Check the operators' records against Paddle's own definitions, and count the names served.

The order, defaults and in-place forms of `_C_ops` come from the C++ headers that an installed
Paddle ships, and the rest from asking it. Name some operators to see Paddle's definitions.

Exit status: 0, or 1 if a record differs.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import paddleshim._C_ops
from paddleshim._ops.schema import LEGACY_SCHEMAS, SCHEMAS

#: Gradient operators, vendors' hardware and compilers, oneDNN, the parameter server, and names
#: of the binding that are no functions.
OUT_OF_SCOPE = re.compile(
    r"_grad(_|$)|xpu|npu_|onednn|mkldnn|^(pull|push)_|^distributed_(lookup|push)|^dgc|^tdm_"
    r"|^get_core_ops|^_|^(send_and_recv|fetch_barrier|pyramid_hash|rank_attention|cvm)$"
    r"|^ap_|^(tensorrt_engine|legacy|name)$"
)
#: Last arguments that an operator has in programs, and not in eager mode.
STATIC_ONLY = {"unique": ["is_sorted"]}
#: Its outputs would have to share memory, so `_legacy_C_ops` refuses to fill them.
NO_LEGACY_CALL = {"coalesce_tensor"}
ASK_PADDLE = """
import json, paddle
from paddle.base import core, framework
legacy = core.eager.ops.legacy
protos = framework.OpProtoHolder.instance().op_proto_map
slots = lambda items: {s.name: s.duplicable for s in items}
print(json.dumps({
    "names": dir(paddle._C_ops),
    "include": paddle.sysconfig.get_include(),
    "outputs": core.eager.ops.get_core_ops_returns_info(),
    "arguments": legacy.get_core_ops_args_info(),
    "results": legacy.get_core_ops_returns_info(),
    "protos": {
        name: [slots(p.inputs), slots(p.outputs), [a.name for a in p.attrs if not a.extra]]
        for name, p in protos.items()
    },
}))
"""


def ask(python):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    output = subprocess.check_output([python, "-W", "ignore", "-c", ASK_PADDLE], env=environment)
    return json.loads(output.splitlines()[-1])


def declarations(include):
    """The results and the parameters of each function of Paddle's C++ API, as lists of text."""
    headers = (Path(include, "paddle/phi/api/include", name) for name in ("api.h", "fused_api.h"))
    found = re.findall(r"PADDLE_API (.*?) (\w+)\((.*)\);", "".join(map(Path.read_text, headers)))
    return {
        name: (
            listed(re.sub(r"^std::tuple<|>$", "", results) if "tuple" in results else results),
            listed(re.sub(r", paddle::optional<[^=&]*> predefined_out.*", "", parameters)),
        )
        for results, name, parameters in found
    }


def listed(text):
    """The items of a list, split at the commas that no brackets or quotes enclose."""
    return [item.strip() for item in re.findall(r'(?:"[^"]*"|\{[^}]*\}|\([^)]*\)|[^,])+', text)]


def parsed(parameter):
    """The type, name and default of a C++ parameter."""
    return re.fullmatch(r"(.*?)\s*(\w+)\s*(?:=\s*(.*))?", parameter).groups()


def literal(text):
    """A default as Python's, or None if it is not a plain literal."""
    text = re.sub(r"(?<=[\d.])f\b", "", text).replace("{", "[").replace("}", "]")
    try:
        return json.loads(text)
    except ValueError:
        return None


def pir_faults(schema, declared, outputs):
    twin = f"{schema.name.removesuffix('_')}_"
    results, parameters = declared.get(schema.name) or declared[twin]
    names, defaults = [parsed(item)[1].lower() for item in parameters], schema.pir_defaults()
    if [name.lower() for name in defaults] != names + STATIC_ONLY.get(schema.name, []):
        yield f"takes {list(defaults)}, and Paddle's {names}"
    for _, name, default in map(parsed, parameters):
        matters = name in schema.parameters()
        if matters and literal(default or "") not in (None, defaults.get(name)):
            yield f"has {name}={defaults.get(name)!r}, and Paddle's {default}"
    own = [slot.name for slot in schema.outputs if not slot.intermediate]
    if len(own) != len(results) or (
        len(outputs) > 1 < len(own) and own != [n for n in outputs if n in own]
    ):
        yield f"returns {own}, and Paddle's {len(results)} of {outputs}"
    if (in_place := declared.get(twin)) and SCHEMAS.get(twin, schema) is schema:
        kinds = [parsed(item)[:2] for item in in_place[1]]
        written = {name for kind, name in kinds if "&" in kind and not kind.startswith("const")}
        places = {at for at, result in enumerate(in_place[0]) if "&" in result}
        if (written, places) != (set(schema.overwritten()), set(schema.overwritten().values())):
            yield f"in place writes {schema.overwritten()}, and Paddle's {written} to {places}"


def legacy_faults(schema, paddle):
    inputs, outputs, _ = paddle["protos"][schema.legacy]
    for slots, known in ((schema.legacy_inputs(), inputs), (schema.outputs, outputs)):
        unmatched = known.keys() - {slot.legacy for slot in slots}
        for slot in slots:
            is_later = slot.optional and slot.legacy not in known and not unmatched
            if (outputs | inputs | known).get(slot.legacy) != slot.many and not is_later:
                yield f"has the slot {slot.legacy}{'*' * slot.many}, and Paddle's {known}"
    if schema.legacy in paddle["arguments"] and schema.legacy not in NO_LEGACY_CALL:
        own, results = schema.legacy_order()
        arguments = paddle["arguments"][schema.legacy]
        tensors = [name for name in arguments if name in inputs or name in outputs]
        results = [name.replace("-", "_") for name in results if outputs]  # it may have none
        if own[: len(tensors)] != tensors or results != paddle["results"][schema.legacy]:
            wanted = " ".join([*tensors, "->", *paddle["results"][schema.legacy]])
            yield f'needs legacy_call="{wanted}", not {own} -> {results}'


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operators", nargs="*", help="print Paddle's definitions of these")
    parser.add_argument("--paddle", required=True, help="a Python that has Paddle 3.3.1")
    parser.add_argument("--missing", action="store_true", help="list the names not served")
    options = parser.parse_args()
    paddle = ask(options.paddle)
    declared = declarations(paddle["include"])
    for name in options.operators:
        print(name, declared.get(name), "->", paddle["outputs"].get(name))
        print("  legacy:", *(paddle[key].get(name) for key in ("protos", "arguments", "results")))

    faults = [
        f"{name} {fault}"
        for name, schema in SCHEMAS.items()
        if name in declared or f"{name}_" in declared.keys() - SCHEMAS.keys()
        for fault in pir_faults(schema, declared, paddle["outputs"].get(name, []))
    ] + [
        f"legacy {name} {fault}"
        for name, schema in LEGACY_SCHEMAS.items()
        if name in paddle["protos"]
        for fault in legacy_faults(schema, paddle)
    ]
    wanted = [name for name in paddle["names"] if not OUT_OF_SCOPE.search(name) and name != "core"]
    missing = [name for name in wanted if not hasattr(paddleshim._C_ops, name)]
    print(*faults, *(missing if options.missing else ()), sep="\n")
    unchecked = {*SCHEMAS} & {*wanted} - {*declared} - {name[:-1] for name in declared}
    print("No header declares:", *sorted(unchecked))
    print(
        f"{len(faults)} differences in {len(SCHEMAS)} records; _C_ops serves "
        f"{len(wanted) - len(missing)} of the {len(wanted)} names in scope"
    )
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
