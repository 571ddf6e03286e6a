"""Frames from a folder of images, a video or a ROS bag. It needs neither torch nor ROS."""

from pathlib import Path

from yoro_ros.errors import YoroError
from yoro_ros.image.images import IMAGE_SUFFIXES, is_picture
from yoro_ros.sources.frames import BAG_FILE, Source, Window, open_video
from yoro_ros.sources.pictures import count_frames, list_images, open_animation, open_images


def is_bag(path: Path) -> bool:
    if not path.is_dir():
        return path.suffix.lower() == ".bag" or bool(BAG_FILE.fullmatch(path.name))
    files = list(path.iterdir())
    has_pictures = any(file.suffix.lower() in IMAGE_SUFFIXES for file in files)
    has_parts = any(BAG_FILE.fullmatch(file.name) for file in files)
    return has_parts and (path / "metadata.yaml" in files or not has_pictures)


def is_one_image(path: Path) -> bool:
    return not path.is_dir() and is_picture(path) and count_frames(path) == 1


def is_recording(path: Path) -> bool:
    return is_bag(path) or not (path.is_dir() or is_one_image(path))


def open_source(
    path: Path, window: Window, topic: str | None = None, output: Path | None = None
) -> Source:
    """`output` is about to be replaced, and so is none of a folder's pictures."""
    if not path.exists():
        raise YoroError(f"{path} does not exist; give a folder of images, a video or a ROS bag")
    if is_bag(path):
        from yoro_ros.sources.bags import open_bag  # Its library is an extra.

        return open_bag(path, topic, window)
    if topic:
        raise YoroError(f"--topic is for bags, and {path} is none")
    if path.is_dir():
        pictures = list_images(path)
        if output and output.exists():
            pictures = [one for one in pictures if one.resolve() != output.resolve()]
        return open_images(path, pictures)
    if is_one_image(path):
        return open_images(path.parent, [path])
    return open_animation(path, window) if is_picture(path) else open_video(path, window)
