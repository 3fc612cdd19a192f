"""Sphinx directives that generate the reference from the code. Each renders Markdown from its one argument."""

from importlib import import_module
from pkgutil import resolve_name

from numpydoc.docscrape import NumpyDocString
from pydantic import BaseModel
from sphinx.util.docutils import SphinxDirective

from fuzzysel.core.citations import CITATIONS
from fuzzysel.core.component import get_default_params, load_registered_classes
from fuzzysel.core.notation import format_param_value
from fuzzysel.core.registry import REGISTRY
from fuzzysel.core.spec import ComponentSpec
from fuzzysel.selectors import Selector


def format_table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(" | ".join(["", *(cell.replace("|", r"\|") for cell in line), ""]) for line in lines)


def format_code(names):
    return ", ".join(f"`{name}`" for name in names)


def read_field_descriptions(cls):
    """Map each field of `cls` to its type and its description, from the docstrings of `cls` and its bases."""
    descriptions = {}
    for base in reversed(cls.__mro__):
        if not base.__module__.startswith("fuzzysel"):
            continue
        docstring = NumpyDocString(base.__doc__ or "")
        for entry in docstring["Parameters"] + docstring["Attributes"]:
            choices = entry.type[1 : entry.type.index("}")] if entry.type.startswith("{") else ""
            text = " ".join(entry.desc)
            descriptions[entry.name] = f"{text} One of {format_choices(choices)}." if choices else text
    return descriptions


def format_choices(choices):
    return format_code(choice.strip('" ') for choice in choices.split(","))


def format_default(field):
    if field.is_required():
        return "required"
    default = field.get_default(call_default_factory=True)
    if default is None or isinstance(default, BaseModel | dict) or default == "":
        return ""
    values = default if isinstance(default, list) else [default]
    return format_code(
        value.name if isinstance(value, ComponentSpec) else format_param_value(value) for value in values
    )


def render_fields(path):
    """List the fields of the pydantic model or TypedDict at `path`. One without a description raises KeyError."""
    cls = resolve_name(path)
    descriptions = read_field_descriptions(cls)
    if not issubclass(cls, BaseModel):
        return format_table(
            ["Key", "Holds"], [[f"`{key}`", descriptions[key]] for key in cls.__annotations__]
        )
    rows = [
        [f"`{name}`", field.description or descriptions[name], format_default(field)]
        for name, field in cls.model_fields.items()
        if name != "live"  # an object passed from Python, which no config can hold
    ]
    return format_table(["Key", "Meaning", "Default"], rows)


def render_components(kind):
    """List the registered components of `kind`, with their sources and the defaults of their settings."""
    common_params = get_default_params(Selector)
    rows = []
    for name, cls in load_registered_classes(kind).items():
        entry = REGISTRY[kind][name]
        source = f" ({CITATIONS[entry.citation_key].short_reference})" if entry.citation_key else ""
        settings = [
            f"{key}={format_param_value(value)}"
            for key, value in get_default_params(cls).items()
            if key not in common_params
        ]
        link = f"{{py:class}}`{name} <{get_documented_module(kind, cls)}.{cls.__name__}>`"
        rows.append([link, entry.summary + source, format_code(settings)])
    return format_table(["Name", "Is", "Settings"], rows)


def get_documented_module(kind, cls):
    """Return the module under which the reference lists `cls`: its public package, if it has one."""
    return f"fuzzysel.{kind}s" if kind in ("selector", "classifier", "regressor") else cls.__module__


def format_autodoc(module_name, name, with_members=False):
    is_class = isinstance(getattr(import_module(module_name), name), type)
    directive = "autoclass" if is_class else "autofunction"
    options = "\n   :members:" if is_class and with_members else ""
    return f"```{{eval-rst}}\n.. {directive}:: {module_name}.{name}{options}\n```"


def render_classes(kind):
    """Document the classes of the components of `kind`, which have no public package."""
    classes = load_registered_classes(kind).values()
    return "\n".join(format_autodoc(cls.__module__, cls.__name__) for cls in classes)


def render_module(module_name):
    """Document the functions and classes in the `__all__` of a module, with the methods of all but components."""
    module = import_module(module_name)
    components = [cls for kind in REGISTRY for cls in load_registered_classes(kind).values()]
    names = [name for name in module.__all__ if callable(getattr(module, name))]
    names.sort(key=lambda name: (getattr(module, name) in components, name[0].isupper(), name))
    return "\n".join(
        format_autodoc(module_name, name, with_members=getattr(module, name) not in components)
        for name in names
    )


def render_datasets(path):
    """List the catalog at `path`."""
    rows = []
    for name, entry in resolve_name(path).items():
        target = f"{len(entry.classes)} classes" if entry.classes else f"`{entry.target}`"
        repository = "/".join(entry.github.split("/")[:2])
        source = f"UCI {entry.uci}" if entry.uci else repository or "scikit-learn"
        availability = "bundled" if entry.is_bundled or entry.sklearn else "downloaded"
        origin = f"{entry.credit}; {source}; {entry.licence}; {availability}"
        rows.append([f"`{name}`", f"{entry.rows:,}", f"{entry.features:,}", target, origin])
    return format_table(["Name", "Rows", "Features", "Target", "Credit and source"], rows)


def render_notes(path):
    """List the notes at `path`, with their templates."""
    rows = [[f"`{code}`", f"`` {template} ``"] for code, template in resolve_name(path).items()]
    return format_table(["Code", "Template"], rows)


def make_directive(render):
    class GeneratedDirective(SphinxDirective):
        required_arguments = 1

        def run(self):
            self.env.note_reread()  # its source is the code, which Sphinx does not track
            return self.parse_text_to_nodes(render(self.arguments[0]))

    return GeneratedDirective


def setup(app):
    for render in (
        render_classes,
        render_components,
        render_datasets,
        render_fields,
        render_module,
        render_notes,
    ):
        app.add_directive(render.__name__.replace("render_", "list-"), make_directive(render))
    return {"parallel_read_safe": True}
