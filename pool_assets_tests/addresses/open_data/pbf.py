"""Overpass's elements written as an .osm.pbf file, by the format's protobuf definitions."""

import zlib
from itertools import count, pairwise


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def zigzag(number):
    return number * 2 if number >= 0 else -number * 2 - 1


def field(tag, value):
    if isinstance(value, int):
        return varint(tag << 3) + varint(value)
    content = b"".join(map(varint, value)) if isinstance(value, list) else value
    return varint(tag << 3 | 2) + varint(len(content)) + content if value != [] else b""


def deltas(numbers):
    return [zigzag(after - before) for before, after in pairwise([0, *numbers])]


def blob(kind, content):
    body = field(2, len(content)) + field(3, zlib.compress(content))
    header = field(1, kind) + field(3, len(body))
    return len(header).to_bytes(4) + header + body


def write_pbf(path, elements):
    words, corners, spare_ids = {"": 0}, {}, count(1_000_000)
    nodes, ways, relations = {}, {}, {}

    def word(text):
        return words.setdefault(text, len(words))

    def tagged(tags):
        return field(2, list(map(word, tags))) + field(3, list(map(word, tags.values())))

    def add_node(number, lon, lat, tags):
        place = field(8, zigzag(round(lat * 1e7))) + field(9, zigzag(round(lon * 1e7)))
        nodes[number] = field(1, zigzag(number)) + tagged(tags) + place
        return number

    def add_way(number, geometry, tags):
        places = [(point["lon"], point["lat"]) for point in geometry]
        for place in places:
            corners[place] = corners.get(place) or add_node(next(spare_ids), *place, {})
        ways[number] = field(1, number) + tagged(tags) + field(8, deltas(map(corners.get, places)))
        return number

    for element in elements:
        number, tags = element["id"], element["tags"]
        if element["type"] == "node":
            add_node(number, element["lon"], element["lat"], tags)
        elif element["type"] == "way":
            add_way(number, element["geometry"], tags)
        else:
            members = element["members"]
            ids = [add_way(next(spare_ids), member["geometry"], {}) for member in members]
            roles = field(8, [word(member["role"]) for member in members])
            listed = roles + field(9, deltas(ids)) + field(10, [1] * len(ids))
            relations[number] = field(1, number) + tagged(tags) + listed

    table = field(1, b"".join(field(1, text.encode()) for text in words))
    blocks = (
        table + field(2, b"".join(field(tag, found[number]) for number in sorted(found)))
        for tag, found in ((1, nodes), (3, ways), (4, relations))
        if found
    )
    header = blob(b"OSMHeader", field(4, b"OsmSchema-V0.6"))
    path.write_bytes(header + b"".join(blob(b"OSMData", block) for block in blocks))
    return path
