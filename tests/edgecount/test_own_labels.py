import json
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from PIL import Image

from edgecount import InputError
from edgecount.data import open_data
from edgecount_runtime.media.images import read_image
from support import write_tree

WANTED = {"a.jpg": [[10.5, 20], [70, 30]], "b.jpg": []}


def picture(path, orientation=1):
    """80×48 as stored, and black but for a head at (10, 20)."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image, exif = Image.new("RGB", (80, 48)), Image.Exif()
    image.paste("white", (8, 18, 12, 22))
    exif[0x0112] = orientation
    image.save(path, exif=exif)


def read(files, images=("a.jpg", "b.jpg")):
    for name in images:
        picture(Path("own", name))
    text = {name: item if isinstance(item, str) else json.dumps(item) for name, item in files.items()}
    return open_data(write_tree(Path("own"), text))


def points(samples):
    return {sample.path.name: sample.points.tolist() for sample in samples}


def coco(*annotations, categories=("person",), **image):
    return {
        "images": [{"id": 1, "file_name": "a.jpg"} | image, {"id": 2, "file_name": "b.jpg"}],
        "annotations": [{"image_id": 1, "category_id": 0} | item for item in annotations],
        "categories": [{"id": number, "name": name} for number, name in enumerate(categories)],
    }


def labelme(name, *shapes, **more):
    shapes = [{"label": "head", "shape_type": kind, "points": corners} for kind, corners in shapes]
    return {"imagePath": name, "imageData": None, "shapes": shapes} | more


@pytest.mark.parametrize(
    "files",
    [
        {"labels.csv": "image,x,y\na.jpg,10.5,20\na.jpg,70,30\nb.jpg,,"},
        {"l.CSV": "\ufeffDoor 3\r\n\r\nFile Name;Y;X\r\nA.JPG;20;10,5\r\n;;\r\nb\r\nA.JPG; 30 ; 70\r\n"},
        {
            "l.tsv": "path\tx1\ty1\tx2\ty2\nC:\\shots\\a.jpg\t5.5\t15\t15.5\t25\n"
            "C:\\shots\\a.jpg\t65\t24\t75\t36\nb.jpg"
        },
        {"l.csv": "image,x,y,w,h\na.jpg,5.5,15,10,10\na.jpg,66,28,8,20\nb.jpg"},
        {
            "l.csv": "filename,width,height,class,xmin,ymin,xmax,ymax\na.jpg,80,48,Person,10,20,11,20\n"
            "a.jpg,80,48,person,70,30,70,30\nb.jpg,80,48,dog,1,1,9,9",
            "notes.csv": "weather,day\nrain,3",
        },
        {
            "annotations/c.json": coco(
                {"bbox": [5.5, 15, 10, 10]},
                {"keypoints": [70, 30, 2], "bbox": []},
                {"bbox": [1, 1, 5, 5], "category_id": 1, "iscrowd": 1},
                categories=("person", "car"),
            )
        },
        {
            "a.json": labelme("..\\a.jpg", ("point", [[10.5, 20]]), ("rectangle", [[75, 35], [65, 25]])),
            "b.json": labelme("b.jpg"),
        },
    ],
)
def test_every_format_gives_the_same_heads(files):
    assert points(read(files).train) == WANTED


def test_an_image_that_no_label_names_is_not_taken_as_empty(caplog):
    assert points(read({"l.csv": "image,x,y\na.jpg,10,20"}).train) == {"a.jpg": [[10, 20]]}
    assert "left out 1 images" in caplog.text


def test_splits_go_by_folder_or_by_the_label_files_name():
    labels = {f"{split}/l.csv": f"image,x,y\na.jpg,{x},9" for split, x in [("Train", 5), ("test", 6)]}
    found = read(
        labels | {"instances_val.csv": "image,x,y\nc.jpg,7,9"}, ["Train/a.jpg", "test/a.jpg", "c.jpg"]
    )
    assert [part[0].points[0, 0] for part in (found.train, found.test, found.validation)] == [5, 6, 7]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("image,x,y\na.jpg,1,2\na.jpg,ten,2", "row 3: 'ten' is not a plain number"),
        ("image,x,y\n\na.jpg,nan,2", "row 3: 'nan'"),
        ("image,x,y\na.jpg,4,", "row 2: ''"),
        ("image;x;y\na.jpg;1,024;3", "row 2: .* thousands comma"),
        ("image,x,y\na.jpg,10,5,20", "row 2: it has more cells"),
        ("image,x,y\n,4,5", "row 2: it names no image"),
        ("image,x,y\nc.jpg,4,5", "row 2: there is no image 'c.jpg'"),
        ("image,x,y\na.jpg,4,5\na.jpg,400,5", "row 3: lies outside 'a.jpg', which is 80×48"),
        ("image,x1,y1,x2,y2\na.jpg,30,5,20,9", "row 2: the box ends before"),
        ("image,x,y\na.jpg,0.4,0.5\nb.jpg,0.1,0.9", "row 2: no coordinate is above 1"),
        ("image,file,x,y\na.jpg,b.jpg,4,5", "could mean 'image' or 'file'"),
        ("image,x,y,class\na.jpg,4,5,head\na.jpg,4,9,person", "row 2: the classes are 'head', 'person'"),
        ("image,x,y,label\na.jpg,4,5,person\na.jpg,4,9,persn", "row 3: the classes are"),
        ("image,width,height,x,y\na.jpg,80,48,4,5", "row 2: the width and height are the image's"),
        ("image,width,height,x1,y1,x2,y2\na.jpg,40,24,4,5,8,9", "row 2: 'a.jpg' is 80×48, not the size"),
        ("image;x;y\na.jpg;1.530;5,5", "row 2: the numbers have both points and commas"),
        ("image,x,y,split\na.jpg,4,5,tset", "row 2: the split 'tset'"),
        (coco({"bbox": [60, 30, 70, 40]}), r"annotations\[0\]: lies outside"),
        (coco({"keypoints": [0, 0, 0]}), r"annotations\[0\]: needs a `bbox`"),
        ("a.jpg,4,5", "is not COCO, LabelMe, or a UTF-8 table"),
        ('{"annotations": [', ".*(truncated|malformed)"),
        (coco({"bbox": [1, 2]}), r"annotations\[0\]: needs a `bbox`"),
        (coco({"bbox": [1, 2, "x", 4]}), r".*annotations\[0\].bbox\[2\]"),
        (coco({"bbox": [1, 2, 3, 4], "image_id": 9}), r"annotations\[0\]: no image has the id 9"),
        (coco({"bbox": [1, 2, 3, 4], "iscrowd": 1}), r"annotations\[0\]: an `iscrowd`"),
        (coco(width=160, height=96), r"images\[0\]: 'a.jpg' is 80×48, not the size"),
        (labelme("a.jpg", ("line", [[1, 2], [3, 4]])), r"shapes\[0\]: a person must be"),
    ],
)
def test_a_bad_label_names_its_file_and_row(content, message):
    name = "l.csv" if isinstance(content, str) and content[0] != "{" else "l.json"
    with pytest.raises(InputError, match=f"^own/{name}: {message}"):
        read({name: content})


def test_an_image_is_labelled_once_and_named_clearly():
    with pytest.raises(InputError, match=r"could be own/x/a\.jpg or own/y/a\.jpg"):
        read({"l.csv": "image,x,y\na.jpg,4,5"}, ["x/a.jpg", "y/a.jpg"])
    with pytest.raises(InputError, match=r"own/x/a\.jpg is labelled in own/l\.csv, row 2 too"):
        read({"l.csv": "image,x,y\nx/a.jpg,4,5", "m.csv": "image,x,y\nx/a.jpg,4,5"}, [])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("test_labels.csv", "image,x,y\nb.jpg,4,5"),
        ("test/labels.csv", "image,x,y\nb.jpg,4,5"),
        ("more.csv", "image,x,y,Split\nb.jpg,4,5,Test"),
    ],
)
def test_a_test_frame_is_never_taken_for_training(name, text):
    found = read({name: text, "door_test1.json": labelme("door_test1.jpg")}, ["b.jpg", "door_test1.jpg"])
    assert (list(points(found.train)), list(points(found.test))) == (["door_test1.jpg"], ["b.jpg"])


def test_a_missing_image_is_not_replaced_by_its_namesake():
    images = ["test/a.jpg", "train/b.jpg"]
    with pytest.raises(InputError, match=r"there is no image 'train/a\.jpg'"):
        read({"train/l.csv": "image,x,y\ntrain/a.jpg,4,5"}, images)
    with pytest.raises(InputError, match="could be a test or a train frame"):
        read({"train/l.csv": "image,x,y\na.jpg,4,5"}, images)


def test_cars_are_not_people_where_no_person_is_labelled():
    only_a_car = coco({"bbox": [1, 1, 5, 5], "category_id": 1}, categories=("person", "car"))
    assert points(read({"c.json": only_a_car}).train) == {"a.jpg": [], "b.jpg": []}


@pytest.mark.parametrize("folder", ["low", "part_a", "images"])
def test_labels_are_found_among_folders_named_as_in_other_layouts(folder):
    files = {"ground_truth/l.csv": "image,x,y\ne\u0301.jpg,4,5", "empty.json": ""}
    assert points(read(files, [f"{folder}/é.jpg"]).train) == {"é.jpg": [[4, 5]]}


def is_on_the_head(sample):
    ((x, y),) = sample.points.astype(int)
    return read_image(sample.path).frame[y, x].min() > 200


@pytest.mark.parametrize("orientation", range(1, 9))
def test_labels_on_stored_pixels_turn_with_the_picture(orientation):
    picture("ucf/1.jpg", orientation)
    scipy.io.savemat("ucf/1_ann.mat", {"annPoints": [[10.0, 20.0]]})
    assert is_on_the_head(open_data(Path("ucf")).train[0])


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_labels_on_the_upright_picture_stay(orientation, suffix):
    picture(f"own/a.{suffix}", orientation)
    frame = read_image(f"own/a.{suffix}").frame
    head = np.argwhere(frame[..., 0] > 200).mean(axis=0)[::-1].tolist()
    size = {"imageWidth": frame.shape[1], "imageHeight": frame.shape[0]}
    assert is_on_the_head(read({"a.json": labelme("a", ("point", [head]), **size)}, []).train[0])


def test_one_label_that_fits_only_the_stored_pixels_tells_for_all():
    picture("own/a.jpg", 6)
    picture("own/b.jpg", 8)
    assert is_on_the_head(read({"l.csv": "image,x,y\na.jpg,10,20\nb.jpg,75,5"}, []).train[0])
    with pytest.raises(InputError, match="row 3: lies outside"):
        read({"l.csv": "image,x,y\na.jpg,10,70\nb.jpg,75,5"}, [])
