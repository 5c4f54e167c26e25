"""The spellings of a street's words that mean the same. The first of each group is kept."""


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


def _to_first(groups: str) -> dict[str, str]:
    return {word: words[0] for words in map(str.split, groups.split(",")) for word in words}


STREET_TYPES = _to_first(
    "st street str, ave avenue av avn aven avenida avda, rd road, dr drive drv, ln lane, "
    "blvd boulevard boul blv bd bld bvd, ct court crt, cir circle circ crcl, pl place plaza plz, "
    "way wy, ter terrace terr tce, trl trail tr, pkwy parkway pky pkway, hwy highway, "
    "fwy freeway, expy expressway, sq square, aly alley, cres crescent cr, cv cove, loop lp, "
    "xing crossing, tpke turnpike, pt point pointe, rdg ridge, bnd bend, trce trace, gln glen, "
    "holw hollow, lndg landing, mnr manor, grv grove, cl close calle, pde parade, row, run, "
    "pass, path, walk, pike, rte route rt"
)
# These end a street's name, where "Grove" or "Ridge" may as well start a city's.
CLOSING_TYPES = _words("st ave rd dr ln blvd ct cir pl way ter trl pkwy hwy loop")
DIRECTIONS = _to_first(
    "n north, s south, e east, w west, ne northeast, nw northwest, se southeast, sw southwest"
)
_OTHER_WORDS = _to_first(
    "st saint, ste sainte, mt mount, mtn mountain, ft fort, hts heights, hl hill, hls hills, "
    "lk lake, crk creek, cyn canyon, vly valley, vw view, vis vista, spg spring, spgs springs, "
    "mdw meadow, mdws meadows, gdn garden, gdns gardens, est estate, ests estates, ctr center "
    "centre, ext extension, jct junction, rnch ranch, riv river, vlg village, hbr harbor harbour, "
    "is island, bch beach, co county, jr junior, dr doctor docteur, and y et, "
    "1st first, 2nd second, 3rd third, 4th fourth, 5th fifth, 6th sixth, 7th seventh, 8th eighth, "
    "9th ninth, 10th tenth, 11th eleventh, 12th twelfth, "
    "rue r, ch chemin che chem, imp impasse, all allee, fg faubourg fbg, "
    "cl c, cm camino cmno, ps paseo, ctra carretera, ur urbanizacion urb"
)
STREET_WORDS = STREET_TYPES | DIRECTIONS | _OTHER_WORDS
UNIT_WORDS = _words("apartment appartement appt apt flat lot room rm space spc ste suite trlr unit")
US_STATES = _words(
    "AL AK AZ AR CA CO CT DE DC FL GA HI ID IL IN IA KS KY LA ME MD MA MI MN MS MO MT NE NV NH NJ "
    "NM NY NC ND OH OK OR PA PR RI SC SD TN TX UT VT VA WA WV WI WY"
)
