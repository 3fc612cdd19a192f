"""Helpers for asserting on the codes and parameters of notes."""

from fuzzysel.core.notes import Note


def get_notes(results, kind="notes"):
    """Return the `notes` or `cautions` of the only dataset of `results`, from their records."""
    [dataset_record] = results.record["datasets"].values()
    return [Note.from_record(record) for record in dataset_record["note_records"][kind]]


def has_note(notes, code, **params):
    """Return whether any of `notes` has `code` and at least these `params`."""
    return any(note.code == code and params.items() <= note.params.items() for note in notes)
