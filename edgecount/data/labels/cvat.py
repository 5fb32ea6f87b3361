"""CVAT's XML, "for images" and "for video"."""

from collections import defaultdict
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element

from edgecount.data.labels.marks import NOT_A_PERSON, Labelled, Mark, box_around, box_at, stated_size
from edgecount_runtime.errors import InputError
from edgecount_runtime.tables import plain_number

MAX_FRAMES = 10**6


def read(path: Path, root: Element) -> list[Labelled]:
    classes = tuple(name.text or "" for name in root.iterfind("meta/*/labels/label/name"))
    try:
        return _images(path, root, classes) if root.find("image") is not None else _video(path, root, classes)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(path, error) from error


def _images(path: Path, root: Element, classes: tuple[str, ...]) -> list[Labelled]:
    entries = []
    for image in root.iterfind("image"):
        name, subset, place = image.get("name", ""), image.get("subset", ""), f"image {image.get('id', '')}"
        size = stated_size(plain_number(image.get("width", "0")), plain_number(image.get("height", "0")))
        marks = [mark for shape in image for mark in _marks(place, shape.get("label", ""), shape)]
        # A project's export keeps its images in a folder for each subset.
        written = f"{subset}/{name}" if subset else name
        entries.append(Labelled(path, place, written, size, subset, classes, marks, other_names=(name,)))
    return entries


def _video(path: Path, root: Element, classes: tuple[str, ...]) -> list[Labelled]:
    if len(root.findall("meta/project/tasks/task")) > 1:
        raise ValueError("numbers the frames of several videos as one; export as 'CVAT for images' instead")
    marks: dict[int, list[Mark]] = defaultdict(list)
    is_tracked = False
    for track in root.iterfind("track"):
        # The export fills in the frames between key frames. `outside` ends a track.
        shapes = [shape for shape in track if "frame" in shape.attrib and shape.get("outside") != "1"]
        is_tracked |= len(shapes) > 1
        for shape in shapes:
            frame = round(plain_number(shape.attrib["frame"]))
            marks[frame] += _marks(
                f"track {track.get('id', '')}, frame {frame}", track.get("label", ""), shape
            )

    def setting(name: str, default: int = 0) -> int:
        text = root.findtext(f"meta//{name}") or str(default)
        return round(plain_number(text.removeprefix("step=")))

    start, stop = setting("start_frame"), setting("stop_frame", max(marks, default=0))
    if stop - start > MAX_FRAMES:
        raise ValueError(f"is past the limit of {MAX_FRAMES:,} frames")
    frames = {*marks, *range(start, stop + 1, max(1, setting("frame_filter", 1)))}
    # Shapes on a few single frames say nothing of the frames between them.
    if not is_tracked and 0 < len(marks) < len(frames) / 2:
        frames = set(marks)
    size = stated_size(setting("original_size/width"), setting("original_size/height"))
    return [
        Labelled(path, f"frame {at}", f"frame_{at:06}", size, "", classes, marks[at], optional=True)
        for at in sorted(frames)
    ]


def _marks(place: str, kind: str, shape: Element) -> list[Mark]:
    mark = partial(Mark, place, kind)

    def numbers(*names: str) -> list[float]:
        return [plain_number(shape.get(name, "")) for name in names]

    try:
        match shape.tag:
            case "tag":
                return []
            case "points":  # one shape holds all that were clicked in a row
                return list(map(mark, _points(shape)))
            case "box":
                x1, y1, x2, y2 = numbers("xtl", "ytl", "xbr", "ybr")
                return [mark((x1, y1, x2, y2))]
            case "ellipse":
                x, y, across, down = numbers("cx", "cy", "rx", "ry")
                return [mark(box_at(x, y, 2 * across, 2 * down))]
            case "mask":
                x, y, width, height = numbers("left", "top", "width", "height")
                return [mark((x, y, x + width, y + height))]
            case "polygon":
                return [mark(box_around(_points(shape)))]
            case "skeleton":
                shown = [joint for joint in shape.iterfind("points") if joint.get("outside") != "1"]
                return [mark(box_around(at for joint in shown for at in _points(joint)))] if shown else []
    except ValueError as error:
        return [mark(fault=f"in a <{shape.tag}>, {error}")]
    return [mark(fault=NOT_A_PERSON)]


def _points(shape: Element) -> list[tuple[float, float]]:
    pairs = (pair.partition(",") for pair in shape.get("points", "").split(";"))
    return [(plain_number(x), plain_number(y)) for x, _, y in pairs]
