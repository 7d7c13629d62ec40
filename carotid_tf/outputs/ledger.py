"""A command's record of what it wrote into a folder, for files that have no mask's sidecar to list them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from carotid_tf.errors import CarotidError, Problems
from carotid_tf.files import drafts_in, fingerprint, locked, write_json, writing
from carotid_tf.imaging.volume import Volume
from carotid_tf.outputs.refusals import edited_or_foreign, namesake
from carotid_tf.outputs.sidecars import read_sidecar
from carotid_tf.outputs.sources import Source, follow, image_fingerprint, link_to

LEDGERS = ".carotid-tf"

Recogniser = Callable[[Path], bool]


def _nothing(file: Path) -> bool:
    return False


@dataclass(frozen=True)
class Ledger:
    """`recognises` tells our own among the files that are not on record, as none of release 0.1.0 are."""

    folder: Path
    recognises: Recogniser
    files: dict[str, str]  # Fingerprints, by link.
    sources: dict[str, Source]  # By the link of the main file that was made from each.
    failures: dict[str, str]  # By name, the link of the file that gave no result.

    def require_own(self, file: Path) -> None:
        """Refuse a file that was edited, or that this command did not write."""
        if file.exists():
            recorded = self.files.get(self._link(file))
            if not (fingerprint(file) == recorded if recorded else self.recognises(file)):
                raise edited_or_foreign(file)

    def is_own(self, file: Path) -> bool:
        """Whether a file is on record, and is as it was written."""
        return file.is_file() and self.files.get(self._link(file)) == fingerprint(file)

    def images(self) -> dict[Path, Path]:
        """Where the image lay that each result was made from, by the result's main file."""
        links = {file: source.link for file, source in self.sources.items() if source.is_file}
        return {follow(file, self.folder): follow(link, self.folder) for file, link in links.items()}

    def is_stale(self, main: Path) -> bool:
        """Whether the image that a result was made from is still in its place, but has changed."""
        source = self.sources[self._link(main)]
        image = follow(source.link, self.folder)
        try:
            return image_fingerprint(image) != source.fingerprint
        except CarotidError:
            return image.exists()

    def note_failure(self, name: str, file: Path) -> None:
        self.failures[name] = self._link(file)

    def drop_vanished_failures(self) -> list[str]:
        """Forget the failures whose files have gone, and return their names."""
        vanished = [name for name, link in self.failures.items() if not follow(link, self.folder).exists()]
        for name in vanished:
            del self.failures[name]
        return vanished

    def publish_result(self, drafts: Path, main: Path, image: Path | Volume) -> None:
        """Publish what was made from an image, unless its `main` file holds the result of a namesake."""
        source = Source.of(image, self.folder)
        earlier = self.sources.get(self._link(main), source)
        if main.exists() and not source.continues(earlier):
            raise namesake(main, follow(earlier.link, self.folder) if earlier.is_file else "in memory")
        self.publish(drafts)
        self.sources[self._link(main)] = source

    def publish(self, drafts: Path) -> None:
        """Move in all the files below `drafts` or, if one would replace what is not ours, none."""
        found = sorted(filter(Path.is_file, drafts.rglob("*")))
        places = {self.folder / draft.relative_to(drafts): draft for draft in found}
        prints = {file: fingerprint(draft) for file, draft in places.items()}
        news = [file for file in places if not self._already_holds(file, prints[file])]
        problems = Problems()
        for file in news:
            with problems.gather():
                self.require_own(file)
        problems.raise_any()
        for file in news:
            with writing(file):
                file.parent.mkdir(parents=True, exist_ok=True)
                places[file].replace(file)
        self.files.update({self._link(file): prints[file] for file in places})

    def _already_holds(self, file: Path, drafted: str) -> bool:
        """Whether the draft brings nothing new, so that the file stays, with any edit made to it since."""
        return file.exists() and drafted in (self.files.get(self._link(file)), fingerprint(file))

    def _link(self, file: Path) -> str:
        return link_to(file, self.folder)


@contextmanager
def open_ledger(folder: Path, command: str, recognises: Recogniser = _nothing) -> Iterator[Ledger]:
    """Hold a command's ledger against other processes, and save it at the end."""
    path = folder / LEDGERS / f"{command}.json"
    with locked(path.parent):
        ledger = _read(path, folder, recognises)
        try:
            yield ledger
        finally:
            sources = {link: astuple(source) for link, source in ledger.sources.items()}
            write_json(path, {"Files": ledger.files, "Sources": sources, "Failures": ledger.failures})


@contextmanager
def publishing(folder: Path, command: str, recognises: Recogniser = _nothing) -> Iterator[Path]:
    """Yield a draft of `folder`, whose files are published if the block ends well."""
    with drafts_in(folder, folder) as drafts:
        yield drafts
        with open_ledger(folder, command, recognises) as ledger:
            ledger.publish(drafts)


def _read(path: Path, folder: Path, recognises: Recogniser) -> Ledger:
    stored = read_sidecar(path)
    try:
        files = TypeAdapter(dict[str, str]).validate_python(stored.get("Files", {}))
        sources = TypeAdapter(dict[str, tuple[str, str]]).validate_python(stored.get("Sources", {}))
        failures = TypeAdapter(dict[str, str]).validate_python(stored.get("Failures", {}))
    except ValidationError:
        raise CarotidError(f"{path}: is damaged: delete it") from None
    by_link = {link: Source(*source) for link, source in sources.items()}
    return Ledger(folder, recognises, files, by_link, failures)
