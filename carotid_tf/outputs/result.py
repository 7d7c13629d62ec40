"""One scan's mask and the files beside it: whether they are current, and whether we may replace them.

The mask's sidecar is the record. It holds what went in, and under `Outputs` a fingerprint of each file that
came out. A file with another fingerprint was edited, and one that is not listed is foreign.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from carotid_tf.errors import CarotidError
from carotid_tf.files import digest, fingerprint, write_json, writing
from carotid_tf.outputs.names import MASK, described, with_ending
from carotid_tf.outputs.refusals import edited_or_foreign, namesake
from carotid_tf.outputs.sidecars import read_sidecar, sidecar_path
from carotid_tf.outputs.sources import Source, follow, image_fingerprint

BOOKKEEPING = ("Workflow", "Model", "Version", "Scan", "Outputs")  # So is each `...Fingerprint`.
FINDINGS_OF_0_1 = ("Flags", "Confidence", "LengthCovered_mm", "Measures")


class TakenError(CarotidError):
    """Another process has just written a result under the same name."""


@dataclass(frozen=True)
class Result:
    stem: Path
    record: dict[str, Any]

    @classmethod
    def at(cls, stem: Path) -> Self:
        return cls(stem, read_sidecar(with_ending(stem, MASK)))

    @classmethod
    def of_mask(cls, mask: Path) -> Self:
        return cls.at(mask.with_name(mask.name.removesuffix(MASK)))

    @classmethod
    def of(cls, workflow: str, stem: Path, shared: bool = False) -> Self:
        """A workflow's result for the scan of this stem, whether it has been written yet or not.

        It is described by the workflow's name if another has the plain name, or if the folder is `shared`.
        """
        plain, apart = cls.at(stem), cls.at(described(stem, workflow))
        if plain.workflow == workflow:
            return plain
        return apart if shared or apart.record or plain.workflow else plain

    @property
    def mask(self) -> Path:
        return with_ending(self.stem, MASK)

    @property
    def workflow(self) -> str | None:
        """That which wrote the result, if one of ours did."""
        return str(self.record.get("Workflow")) if self._written else None

    @property
    def scan(self) -> Path | None:
        """Where its scan lay. Release 0.1.0 did not say."""
        link = self.record.get("Scan")
        return follow(link, self.stem.parent) if isinstance(link, str) else None

    def unchanged_scan(self) -> Path | None:
        """Its scan, if that is still where it was and as it was."""
        with suppress(CarotidError):
            if self.scan and image_fingerprint(self.scan) == self.record.get("ScanFingerprint"):
                return self.scan
        return None

    def renew(self, scan: Source, origin: Mapping[str, Any], endings: Iterable[str]) -> "Result":
        """Make way for a result of `scan` and `origin`, and return it with only the files that are current.

        Stale files are deleted, so that none can pass for the result if the scan now fails.
        """
        asked = {**origin, "ScanFingerprint": scan.fingerprint}
        current = bool(self._written) and asked.items() <= self.record.items()
        self._require_own(scan, endings)
        if self._written and not current:
            self._remove(endings)
        renewed = Result(self.stem, (self.record if current else asked) | {"Scan": scan.link})
        if current and renewed != self and self.scan and not self.scan.exists():
            write_json(sidecar_path(self.mask), renewed.record)  # The scan has moved.
        return renewed

    def has(self, endings: Iterable[str]) -> bool:
        return all(with_ending(self.stem, ending).exists() for ending in endings)

    def is_edited(self, ending: str) -> bool:
        return self.has([ending]) and fingerprint(with_ending(self.stem, ending)) != self._written.get(ending)

    def complete(self, draft: Path, findings: Mapping[str, Any]) -> "Result":
        """Move in those files of the stem `draft` that the result lacks, and record them."""
        drafts = {file.name.removeprefix(draft.name): file for file in draft.parent.iterdir()}
        new = {ending: file for ending, file in drafts.items() if not self.has([ending])}
        sidecar, record = sidecar_path(self.mask), self.record
        if not self._written:
            record = {**record, **findings}
            record["FindingsFingerprint"] = digest(_findings(record))
        outputs = self._written | {ending: fingerprint(file) for ending, file in new.items()}
        record = record | {"Outputs": outputs}
        write_json(drafted := draft.with_name(sidecar.name), record)
        try:
            sidecar.touch(exist_ok=bool(self._written))
        except FileExistsError:
            raise TakenError(f"{sidecar}: another process is writing it") from None
        drafted.replace(sidecar)
        for ending, file in new.items():
            file.replace(with_ending(self.stem, ending))
        return Result(self.stem, record)

    @property
    def _written(self) -> dict[str, str]:
        outputs = self.record.get("Outputs")
        if not isinstance(outputs, dict):
            return {}
        return {ending: known for ending, known in outputs.items() if Path(ending).name == ending}

    def _require_own(self, scan: Source, endings: Iterable[str]) -> None:
        """Refuse the result of another scan with the same name, and foreign files."""
        if self.scan and not scan.continues(
            Source(self.record["Scan"], self.record.get("ScanFingerprint", ""))
        ):
            raise namesake(self.mask, self.scan)
        for ending in endings:
            if ending not in self._written and self.has([ending]):
                raise edited_or_foreign(with_ending(self.stem, ending))
        if not self._written and sidecar_path(self.mask).exists():
            raise edited_or_foreign(sidecar_path(self.mask))

    def _remove(self, endings: Iterable[str]) -> None:
        """Delete what nobody has edited. Refuse if an edited file is among the `endings` to be written."""
        edited = list(filter(self.is_edited, self._written))
        for ending in endings:
            if ending in edited:
                raise edited_or_foreign(with_ending(self.stem, ending))
        if self._is_annotated():
            raise edited_or_foreign(sidecar_path(self.mask))
        untouched = [with_ending(self.stem, ending) for ending in self._written if ending not in edited]
        for file in (*untouched, sidecar_path(self.mask)):
            with writing(file):
                file.unlink(missing_ok=True)

    def _is_annotated(self) -> bool:
        """Whether somebody has written in the sidecar."""
        findings = _findings(self.record)
        if "FindingsFingerprint" in self.record:
            return digest(findings) != self.record["FindingsFingerprint"]
        return not findings.keys() <= set(FINDINGS_OF_0_1)


def _findings(record: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: value for key, value in record.items() if not (key in BOOKKEEPING or key.endswith("Fingerprint"))
    }
