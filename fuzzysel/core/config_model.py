"""The base class of every section of a config."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from fuzzysel.core.errors import make_unknown_name_error


def _ensure_list(value: object) -> list[object]:
    return list(value) if isinstance(value, list | tuple | range) else [value]


# A list field that also accepts a single item.
type OneOrMany[Item] = Annotated[list[Item], BeforeValidator(_ensure_list)]


class ConfigModel(BaseModel):
    """A frozen model whose error for an unknown key suggests the closest valid one."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_config_keys(cls, value: object) -> object:
        if isinstance(value, dict):
            for key in value:
                if key not in cls.model_fields:
                    raise make_unknown_name_error("key", key, cls.model_fields)
        return value
