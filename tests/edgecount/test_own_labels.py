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


def cvat(body, stop=0, step=1):
    return (
        '<?xml version="1.0" encoding="utf-8"?><annotations><version>1.1</version><meta><task>'
        f"<start_frame>0</start_frame><stop_frame>{stop}</stop_frame><frame_filter>step={step}</frame_filter>"
        f"<labels><label><name>head</name></label></labels></task></meta>{body}</annotations>"
    )


def track(*shapes):
    """Each shape is a frame, its points and, at the end of the track, a 1."""
    rows = (f'<points frame="{at}" points="{where}" outside="{len(end)}"/>' for at, where, *end in shapes)
    return f'<track id="0" label="head">{"".join(rows)}</track>'


def voc(name, *objects):
    size = "<size><width>80</width><height>48</height></size>"
    return f"<annotation><filename>{name}</filename>{size}{''.join(objects)}</annotation>"


def voc_object(name, x1, y1, x2, y2, part="", tag="object"):
    box = f"<xmin>{x1}</xmin><ymin>{y1}</ymin><xmax>{x2}</xmax><ymax>{y2}</ymax>"
    return f"<{tag}><name>{name}</name>{part}<bndbox>{box}</bndbox></{tag}>"


def dot(x, y):
    return {"x": x / 0.8, "y": y / 0.48, "width": 0.4, "keypointlabels": ["Head"]}


SIZE = {"original_width": 80, "original_height": 48}


def task(image, *annotations):
    made = [{"result": [SIZE | {"value": value} for value in values]} for values in annotations]
    return {"id": 1, "data": {"img": image}, "annotations": made, "predictions": []}


def shares(*pixels):
    return " ".join(str(value / (48 if at % 2 else 80)) for at, value in enumerate(pixels))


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
        {"l.csv": "image,x,y\na.jpg,10.5,20\na.jpg,70,30\na.jpg,70,30\nb.jpg,-1,-1"},
        {"points.csv": "head,10.5,20,a.jpg,80,48\nhead,70,30,a.jpg,80,48", "b.txt": ""},
        {"boxes.csv": "head,5.5,15,10,10,a.jpg,80,48\n,65,25,10,10,a.jpg,80,48", "b.txt": ""},
        {
            "l.csv": "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name,image_width,image_height\n"
            "head,5.5,15,10,10,a.jpg,80,48\nhead,65,25,10,10,a.jpg,80,48\n,,,,,b.jpg,80,48"
        },
        {"_annotations.csv": "\na.jpg,5.5,15,15.5,25,head\na.jpg,65,25,75,35,head\nb.jpg,,,,,"},
        {
            "_annotations.txt": "a.jpg 5.5,15,15.5,25,1 65,25,75,35,1 1,1,9,9,0\nb.jpg ",
            "_classes.txt": "car\nhead",
        },
        {
            "c.json": coco(
                {"bbox": [5.5, 15, 10, 10], "image_id": "1", "category_id": "0", "iscrowd": None},
                {"bbox": [65, 25, 10, 10], "category_id": None, "iscrowd": 0.0},
                width=None,
                height=None,
            )
        },
        {
            "_annotations.createml.json": [
                {
                    "image": "a.jpg",
                    "annotations": [
                        {"label": "head", "coordinates": {"x": x, "y": y, "width": 8, "height": 8}}
                        for x, y in WANTED["a.jpg"]
                    ],
                },
                {"image": "b.jpg", "annotations": []},
            ]
        },
        {
            "annotations.xml": cvat(
                '<image id="0" name="a.jpg" width="80" height="48"><tag label="day"/>'
                '<points label="head" points="10.50,20.00;70.00,30.00"/></image><image id="1" name="b.jpg"/>'
            )
        },
        {
            "annotations.xml": cvat(
                '<image id="0" name="a.jpg" subset="default"><box label="head" xtl="5.5" ytl="15" xbr="15.5" '
                'ybr="25"/><ellipse label="head" cx="70" cy="30" rx="4" ry="5"/></image><image name="b.jpg"/>'
            )
        },
        {"s.json": [task("/data/upload/1/0a1b2c3d-a.jpg", [dot(10.5, 20), dot(70, 30)]), task("b.jpg", [])]},
        {
            "min.json": [
                {"img": "a.jpg", "annotation_id": 1, "kp": [SIZE | dot(10.5, 20), SIZE | dot(70, 30)]},
                {"img": "b.jpg", "annotation_id": 2},
                {"img": "not_labelled.jpg", "annotation_id": None},
            ]
        },
        {
            "labels/a.txt": f"1 {shares(10.5, 20, 8, 8)}\n1 {shares(65, 25, 75, 25, 70, 35)}\n0 .5 .5 .9 .9",
            "labels/b.txt": "",
            "data.yaml": "names:\n  0: car\n  1: head",
            "README.txt": "2 cameras",
        },
        {
            "a.txt": f"0 {shares(10.5, 20, 8, 8)} .1 .1 2 .2 .2 0\n0 {shares(70, 30, 8, 8)} 0.93",
            "b.txt": "1 .5 .5 .2 .2",
            "obj.names": "person\ndog",
        },
        {
            "Annotations/a.xml": voc(
                "its_former_name.jpg",
                voc_object("person", 0, 15, 30, 48, voc_object("head", 5.5, 15, 15.5, 25, tag="part")),
                voc_object("person", 66, 28, 74, 48),
            ),
            "Annotations/2.xml": voc("b.jpg", voc_object("dog", 1, 1, 9, 9)),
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
        ("head,n/a,5,a.jpg,80,48\nhead,4,5,a.jpg,80,48", "row 1: 'n/a'"),
        ("image,x,y,class\na.jpg,4,5,head\na.jpg,9,5,small head", "row 3: the classes are"),
        ("image,x,y\n,4,5", "row 2: it names no image"),
        ("image,x,y\nc.jpg,4,5", "row 2: there is no image 'c.jpg'"),
        ("image,x,y\na.jpg,4,5\na.jpg,400,5", "row 3: lies outside 'a.jpg', which is 80×48"),
        ("image,x1,y1,x2,y2\na.jpg,30,5,20,9", "row 2: the box ends before"),
        ("image,x,y\na.jpg,0.4,0.5\nb.jpg,0.1,0.9", "row 2: no coordinate is above 1"),
        ("image,file,x,y\na.jpg,b.jpg,4,5", "could mean 'image' or 'file'"),
        ("image,x,y,class\na.jpg,4,5,head\na.jpg,4,9,person", "row 3: the classes are 'head', 'person'"),
        ("image,x,y,label\na.jpg,4,5,person\na.jpg,4,9,persn", "row 3: the classes are"),
        ("image,width,height,x,y\na.jpg,80,48,4,5", "row 2: the width and height are the image's"),
        ("image,width,height,x1,y1,x2,y2\na.jpg,40,24,4,5,8,9", "row 2: 'a.jpg' is 80×48, not the size"),
        ("image;x;y\na.jpg;1.530;5,5", "row 2: the numbers have both points and commas"),
        ("image,x,y,split\na.jpg,4,5,tset", "row 2: the split 'tset'"),
        (coco({"bbox": [60, 30, 70, 40]}), r"annotations\[0\]: lies outside"),
        (coco({"keypoints": [0, 0, 0]}), r"annotations\[0\]: needs a `bbox`"),
        ("a.jpg,4,5", "has no labels in a format"),
        ('{"annotations": [', ".*(truncated|malformed)"),
        (coco({"bbox": [1, 2]}), r"annotations\[0\]: needs a `bbox`"),
        (coco({"bbox": [1, 2, "x", 4]}), r".*annotations\[0\].bbox\[2\]"),
        (coco({"bbox": [1, 2, 3, 4], "image_id": 9}), r"annotations\[0\]: no image has the id 9"),
        (coco({"bbox": [1, 2, 3, 4], "iscrowd": 1}), r"annotations\[0\]: an `iscrowd`"),
        (coco({"bbox": [1, 2, 3, 4]}, width=160, height=96), r"images\[0\]: 'a.jpg' is 80×48, not the size"),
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


@pytest.mark.parametrize("name", ["camera_test_run.csv", "train_station.csv", "val_d_isere/l.csv"])
def test_a_name_that_only_holds_a_splits_word_sets_no_split(name):
    found = read({name: "image,x,y\na.jpg,4,5\nb.jpg,4,5"}, ["a.jpg", "test/b.jpg"])
    assert (list(points(found.train)), list(points(found.test))) == (["a.jpg"], ["b.jpg"])


def test_yolo_and_voc_keep_their_splits():
    labels = {f"labels/{split}/a.txt": f"0 {x} .5 .1 .1" for split, x in [("train", 0.25), ("val", 0.5)]}
    labels |= {"Annotations/c.xml": voc("c.jpg", voc_object("head", 58, 22, 62, 26))}
    found = read(
        labels | {"ImageSets/Main/test.txt": "c", "classes.txt": "head"},
        ["images/train/a.jpg", "images/val/a.jpg", "JPEGImages/c.jpg"],
    )
    assert [part[0].points[0, 0] for part in (found.train, found.validation, found.test)] == [20, 40, 60]


def boxes(*rows):
    return read({"l.csv": "\n".join(["image,class,x1,y1,x2,y2", *(f"a.jpg,{row}" for row in rows)])}).train[0]


@pytest.mark.parametrize(
    ("rows", "wanted"),
    [
        (["person,0,0,20,40", "head,6,0,14,8", "person,40,0,60,40", "car,0,0,70,40"], [[10, 4], [50, 4]]),
        (["person,0,0,20,40", "person,4,0,24,40", "head,6,0,14,8"], [[10, 4], [14, 4]]),
        (["head,6,0,14,8", "helmet,20,0,28,8", "person,16,0,36,40"], [[10, 4], [24, 4]]),
        (["person,0,0,20,40", "helmet,6,0,14,8", "helmet,60,30,68,38"], [[10, 4]]),
        (["head,6,0,14,8", "face,8,3,12,8"], [[10, 4]]),
        (["man,0,0,20,40", "Woman,40,0,60,40", "person,40,1,60,40"], [[10, 4], [50, 4.9]]),
        (["head,8,0,12,8", "person,40,0,80,40"], [[10, 4], [60, 8]]),
    ],
)
def test_several_classes_count_each_person_once(rows, wanted):
    assert np.array(sorted(boxes(*rows).points.tolist())) == pytest.approx(np.array(wanted), abs=1)


def test_only_a_box_around_the_head_gives_its_size():
    assert boxes("head,6,0,10,9", "person,40,0,80,40").sizes == pytest.approx([6, np.nan], nan_ok=True)
    standing = [f"person,{x},0,{x + 10},40" for x in range(10)]
    assert np.isnan(boxes(*standing, "person,40,0,80,40").sizes).all()
    assert read({"l.csv": "image,x,y\na.jpg,4,5"}).train[0].sizes is None


def one_pose_each(**more):
    pose = {"keypoints": [10, 20, 2], "num_keypoints": 1, "bbox": [10, 20, 0, 0]}
    return coco(pose, pose | {"image_id": 2}, categories=["default"]) | more


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"instances_default.json": coco()}, "marks nobody.*'CVAT for images'"),
        (
            {"c.json": coco() | {"images": [{"id": 1, "file_name": "b"}]}, "l.csv": "image,x,y\na,4,5"},
            "nobody",
        ),
        ({"a.txt": "", "b.txt": ""}, "marks nobody"),
        ({"a.xml": voc("a.jpg")}, "marks nobody"),
        ({"r.json": one_pose_each(info={"contributor": "Label Studio"})}, "exactly one person.*as JSON"),
        ({"l.csv": "image,x,y\na.jpg,4,5\nb.jpg,6,7\n" * 2}, "row 5: every mark is there twice"),
        (
            {"c.json": coco({"bbox": [1, 1, 5, 5], "category_id": 1}, categories=("person", "car"))},
            "'car', and",
        ),
        ({"l.csv": "image,class,x,y\na.jpg,car,4,5"}, "'car', and none is known to be people"),
        ({"l.csv": "image,class,x,y\na.jpg,person,4,5\na.jpg,person_sitting,9,5"}, "row 3: the classes are"),
        ({"l.csv": "image,x,y,split\na.jpg,4,5,train\na.jpg,9,5,test"}, "row 3: 'a.jpg' is in two splits"),
        ({"a.txt": "0 .5 .5 .1 .1\n1 .2 .2 .1 .1"}, "'0', '1'.*data.yaml"),
        ({"a.txt": "1 .5 .5 .1 .1", "classes.txt": "head"}, "row 1: class 1 is not among"),
        ({"a.txt": "0 40 20 8 8"}, "row 1: .* not pixels"),
        ({"a.txt": "0 .5 .5 .1 .1", "data.yaml": "names: [head"}, "data.yaml: "),
        ({"labels/c.txt": "0 .5 .5 .1 .1"}, "there is no image"),
        ({"a.xml": voc("a.jpg", "<object><name>head</name></object>")}, "object 1: needs a <bndbox>"),
        ({"c.xml": cvat('<image id="0" name="a.jpg">')[:-5]}, "cannot be read as XML"),
        (
            {"c.xml": cvat('<image id="0" name="a.jpg"><points label="head" points="4"/></image>')},
            "image 0: ",
        ),
        ({"c.xml": cvat(track((0, "4,5")), stop=1)}, "'frame_000000'.*'Save images'"),
        ({"c.xml": cvat(track((0, "4,5")), stop=10**9)}, "past the limit"),
        ({"s.json": [{"data": {"image": "a.jpg"}, "annotations": []}]}, "no submitted annotation"),
    ],
)
def test_an_implausible_or_broken_set_is_refused_with_its_cause(files, message):
    with pytest.raises(InputError, match=message):
        read(files)


def test_a_table_may_say_that_every_scene_is_empty():
    assert points(read({"l.csv": "image,x,y\na.jpg,,\nb.jpg,,"}).train) == {"a.jpg": [], "b.jpg": []}


def test_percentages_are_not_taken_for_pixels(photo):
    rows = "\n".join(f"photo.jpg,{at},{100 - at}" for at in range(5, 100, 9))
    with pytest.raises(InputError, match="no coordinate is above 100"):
        open_data(write_tree(Path(), {"l.csv": f"image,x,y\n{rows}"}))
    (sample,) = open_data(write_tree(Path(), {"l.csv": f"image,x %,y %\n{rows}"})).train
    assert sample.points[0] == pytest.approx([18, 608])


def test_cvat_for_video_gives_each_frame_that_has_an_image():
    tracks = track((2, "4,5"), (4, "6,5"), (6, "8,5", 1)) + track((4, "20,20;30,30"), (6, "20,20;30,30", 1))
    found = read(
        {"c.xml": cvat(tracks, stop=8, step=2)}, [f"images/frame_{at:06}.PNG" for at in (0, 2, 3, 4, 6)]
    )
    assert [(one.path.stem[-1], one.count) for one in found.train] == [("0", 0), ("2", 1), ("4", 3), ("6", 0)]


def test_a_videos_frames_between_a_few_labelled_ones_are_not_empty():
    found = read(
        {"c.xml": cvat(track((1, "4,5"), (2, "4,5", 1)), stop=3)}, [f"frame_{at:06}.png" for at in range(4)]
    )
    assert points(found.train) == {"frame_000001.png": [[4, 5]]}


def test_label_studio_gives_each_image_its_one_best_annotation():
    tasks = [
        task("/data/upload/3/0a1b2c3d-door_1.jpg", [dot(10, 20)]),
        task("/data/local-files/?d=own/%C3%A9.jpg", [dot(10, 20), dot(30, 20)], [dot(50, 20)]),
        task("s3://shots/unlabelled.jpg"),
        task("https://host/skipped.jpg?key=1", []),
    ]
    tasks[1]["annotations"][0]["ground_truth"] = tasks[3]["annotations"][0]["was_cancelled"] = True
    found = read({"s.json": tasks}, ["door (1).jpg", "é.jpg", "unlabelled.jpg", "skipped.jpg"])
    assert {one.path.name: one.count for one in found.train} == {"door (1).jpg": 1, "é.jpg": 2}


def test_a_turned_rectangle_of_label_studio_turns_about_its_corner():
    turned = dot(40, 10) | {"width": 100 * 20 / 80, "height": 100 * 8 / 48, "rotation": 90}
    assert read({"s.json": [task("a.jpg", [turned])]}).train[0].corners[0] == pytest.approx([32, 10, 40, 30])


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
