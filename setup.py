"""The package for colcon and pip alike. Humble's setuptools reads no metadata in pyproject.toml."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

NAME = "yoro_ros"
MANIFEST = ElementTree.parse("package.xml")

# A Jetson's kernel release ends in "-tegra". There torch and OpenCV are JetPack's own builds, which
# a PyPI wheel would shadow, and that OpenCV is compiled against NumPy 1.
ON_JETSON = '"tegra" in platform_release'
OFF_JETSON = '"tegra" not in platform_release'


def shared_files(*folders):
    """Every file below `folders`, to be installed in the same place below share/yoro_ros."""
    return [
        (f"share/{NAME}/{path.parent}", [str(path)])
        for folder in folders
        for path in sorted(Path(folder).rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    ]


setup(
    name=NAME,
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    license=MANIFEST.findtext("license"),
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={"": ["*.yaml", "*.jpg", "*.npy"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        *shared_files("launch", "config", "models"),
    ],
    install_requires=[
        "huggingface_hub>=0.34",
        "numpy>=1.21",
        f"numpy<2; {ON_JETSON}",
        f"opencv-python-headless>=4.5.4; {OFF_JETSON}",
        f"openvino>=2025.4; {OFF_JETSON}",
        "pillow>=11",
        "pyyaml>=5.4",
        "safetensors>=0.4.3",
        "simplejpeg>=1.8",
        "tokenizers>=0.22,<1",
        f"torch>=2.6; {OFF_JETSON}",
        "tqdm>=4.64",
        "transformers>=4.56",
    ],
    extras_require={
        "train": [
            "accelerate>=1.0",
            'backports.zstd; python_version < "3.14"',
            "matplotlib>=3.6",
            "pydantic>=2.7",
            "rosbags>=0.11",
            "scipy>=1.8",
            "tensorboard>=2.14",
        ],
        "heic": ["pillow-heif>=0.18"],
        "mcp": ["mcp>=2,<3"],
        "test": [
            "hypothesis>=6.100",
            "mcp>=2,<3",
            "pillow-heif>=0.18",
            "pytest>=7.4",
            "scikit-image>=0.21",
        ],
    },
    entry_points={
        "console_scripts": [
            f"grounding_node = {NAME}.ros.main:main",
            f"yoro = {NAME}.cli.main:main",
        ]
    },
)
