"""The spellings of an address's words that mean the same, all in lower case.

The suffixes, directions, units and states are those of USPS Publication 28, appendices B and C.
Each group is the abbreviation, then the whole word, then any other spellings.
"""

_USPS_SUFFIXES = """
aly alley allee ally, anx annex anex annx, arc arcade, ave avenue av aven avenu avn avnue,
byu bayou bayoo, bch beach, bnd bend, blf bluff bluf, blfs bluffs, btm bottom bot bottm,
blvd boulevard boul boulv, br branch brnch, brg bridge brdge, brk brook, brks brooks, bg burg,
bgs burgs, byp bypass bypa bypas byps, cp camp cmp, cyn canyon canyn cnyn, cpe cape,
cswy causeway causwa, ctr center cen cent centr centre cnter cntr, ctrs centers,
cir circle circ circl crcl crcle, cirs circles, clf cliff, clfs cliffs, clb club, cmn common,
cmns commons, cor corner, cors corners, crse course, ct court crt, cts courts, cv cove, cvs coves,
crk creek ck, cres crescent crsent crsnt, crst crest, xing crossing crssng, xrd crossroad,
xrds crossroads, curv curve, dl dale, dm dam, dv divide div dvd, dr drive driv drv, drs drives,
est estate, ests estates, expy expressway exp expr express expw, ext extension extn extnsn,
exts extensions, fall fall, fls falls, fry ferry frry, fld field, flds fields, flt flat,
flts flats, frd ford, frds fords, frst forest forests, frg forge forg, frgs forges, frk fork,
frks forks, ft fort frt, fwy freeway freewy frway frwy, gdn garden gardn grden grdn,
gdns gardens grdns, gtwy gateway gatewy gatway gtway, gln glen, glns glens, grn green,
grns greens, grv grove grov, grvs groves, hbr harbor harb harbr hrbor, hbrs harbors, hvn haven,
hts heights ht, hwy highway highwy hiway hiwy hway, hl hill, hls hills,
holw hollow hllw hollows holws, inlt inlet, is island islnd, iss islands islnds, isle isle isles,
jct junction jction jctn junctn juncton, jcts junctions jctns, ky key, kys keys, knl knoll knol,
knls knolls, lk lake, lks lakes, land land, lndg landing lndng, ln lane, lgt light, lgts lights,
lf loaf, lck lock, lcks locks, ldg lodge ldge lodg, loop loop loops, mall mall, mnr manor,
mnrs manors, mdw meadow, mdws meadows medows, mews mews, ml mill, mls mills,
msn mission missn mssn, mtwy motorway, mt mount mnt, mtn mountain mntain mntn mountin mtin,
mtns mountains mntns, nck neck, orch orchard orchrd, oval oval ovl, opas overpass,
park park prk parks, pkwy parkway parkwy pkway pky parkways pkwys, pass pass, psge passage,
path path paths, pike pike pikes, pne pine, pnes pines, pl place, pln plain, plns plains,
plz plaza plza, pt point, pts points, prt port, prts ports, pr prairie prr,
radl radial rad radiel, ramp ramp, rnch ranch ranches rnchs, rpd rapid, rpds rapids, rst rest,
rdg ridge rdge, rdgs ridges, riv river rvr rivr, rd road, rds roads, rte route, row row, rue rue,
run run, shl shoal, shls shoals, shr shore shoar, shrs shores shoars, skwy skyway,
spg spring spng sprng, spgs springs spngs sprngs, spur spur spurs, sq square sqr sqre squ,
sqs squares sqrs, sta station statn stn, stra stravenue strav straven stravn strvn strvnue,
strm stream streme, st street str strt, sts streets, smt summit sumit sumitt, ter terrace terr,
trwy throughway, trce trace traces, trak track tracks trk trks, trfy trafficway,
trl trail trails trls, trlr trailer trlrs, tunl tunnel tunel tunls tunnels tunnl,
tpke turnpike trnpk turnpk, upas underpass, un union, uns unions, vly valley vally vlly,
vlys valleys, via viaduct vdct viadct, vw view, vws views,
vlg village vill villag villg villiage, vlgs villages, vl ville, vis vista vist vst vsta,
walk walk walks, wall wall, way way wy, ways ways, wl well, wls wells
"""
# What counties, CRMs and other countries write beside the postal service's own spellings.
_OTHER_TYPES = """
ave avenue avenida avda, blvd boulevard bl blv bd bld bvd, cir circle ci, crk creek cr,
cl close calle, expy expressway expwy, hbr harbor harbour, hwy highway hw hy, loop loop lp,
pde parade, pkwy parkway pw, pt point pointe, rte route rt, ter terrace tce, trl trail tr
"""
_DIRECTIONS = """
n north no nor nth, s south so sou sth, e east, w west,
ne northeast, nw northwest, se southeast, sw southwest
"""
_NAME_WORDS = """
st street saint, ste sainte, dr drive doctor docteur, co county cnty cty, twp township,
jr junior, sr senior, and and y et, r rue, c close, ch chemin che chem, imp impasse,
all alley, fg faubourg fbg, cm camino cmno, ps paseo, ctra carretera, ur urbanizacion urb
"""
_UNITS = """
apt apartment appartement appt, bldg building bld, dept department, fl floor flr, hngr hangar,
key key, lot lot, pier pier, rm room, slip slip, spc space sp, stop stop, ste suite,
trlr trailer, unit unit
"""
_UNNUMBERED_UNITS = """
bsmt basement, frnt front, lbby lobby, lowr lower, ofc office, ph penthouse, rear rear, side side,
uppr upper
"""
_STATES = """
AL Alabama, AK Alaska, AZ Arizona, AR Arkansas, CA California, CO Colorado, CT Connecticut,
DE Delaware, DC District of Columbia, FL Florida, GA Georgia, GU Guam, HI Hawaii, ID Idaho,
IL Illinois, IN Indiana, IA Iowa, KS Kansas, KY Kentucky, LA Louisiana, ME Maine, MD Maryland,
MA Massachusetts, MI Michigan, MN Minnesota, MS Mississippi, MO Missouri, MT Montana, NE Nebraska,
NV Nevada, NH New Hampshire, NJ New Jersey, NM New Mexico, NY New York, NC North Carolina,
ND North Dakota, OH Ohio, OK Oklahoma, OR Oregon, PA Pennsylvania, PR Puerto Rico,
RI Rhode Island, SC South Carolina, SD South Dakota, TN Tennessee, TX Texas, UT Utah, VT Vermont,
VA Virginia, VI Virgin Islands, WA Washington, WV West Virginia, WI Wisconsin, WY Wyoming
"""
_ONES = """
one first, two second, three third, four fourth, five fifth, six sixth, seven seventh,
eight eighth, nine ninth, ten tenth, eleven eleventh, twelve twelfth, thirteen thirteenth,
fourteen fourteenth, fifteen fifteenth, sixteen sixteenth, seventeen seventeenth,
eighteen eighteenth, nineteen nineteenth
"""
_TENS = """
twenty twentieth, thirty thirtieth, forty fortieth, fifty fiftieth, sixty sixtieth,
seventy seventieth, eighty eightieth, ninety ninetieth, hundred hundredth
"""


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


def _groups(*tables: str) -> list[tuple[str, ...]]:
    return [_words(group) for table in tables for group in table.split(",")]


def _abbreviations(*tables: str) -> dict[str, str]:
    return {word: group[0] for group in _groups(*tables) for word in group}


def _number_words() -> dict[str, int]:
    ones = {word: n for n, group in enumerate(_groups(_ONES), 1) for word in group}
    tens = {word: 10 * n for n, group in enumerate(_groups(_TENS), 2) for word in group}
    joined = {
        ten + one: tens[ten] + ones[one]
        for ten, _ in _groups(_TENS)[:-1]
        for one in ones
        if ones[one] < 10
    }
    return ones | tens | joined


# Each spelling to its abbreviation: "knoll" and "knol" to "knl".
USPS_SUFFIXES = _abbreviations(_USPS_SUFFIXES)
STREET_TYPES = _abbreviations(_USPS_SUFFIXES, _OTHER_TYPES)
DIRECTIONS = _abbreviations(_DIRECTIONS)
UNIT_TYPES = _abbreviations(_UNITS)
UNNUMBERED_UNITS = _abbreviations(_UNNUMBERED_UNITS)
# "thirteen", "thirteenth" and "twentyfirst" to their numbers.
NUMBER_WORDS = _number_words()
# Each spelling to the whole word, so that "Park Vw" and "Parkview" are the same without spaces.
STREET_WORDS = {
    word: group[1]
    for group in _groups(_USPS_SUFFIXES, _OTHER_TYPES, _DIRECTIONS, _NAME_WORDS)
    for word in group
}
# These end a street's name, where "Grove" or "Ridge" may as well start a city's.
CLOSING_TYPES = _words("st ave rd dr ln blvd ct cir pl way ter trl pkwy hwy loop")
# The unit types that can be told from a street's name in a one-line address: not "Pier 7 Rd".
UNIT_WORDS = (*(w for w in UNIT_TYPES if w not in ("key", "pier", "stop", "bld", "fl")), "flat")
STATE_CODES = {" ".join(name).lower(): code for code, *name in _groups(_STATES)}
US_STATES = tuple(STATE_CODES.values())
# What stands before a numbered road's number, as patterns over `STREET_WORDS`' whole words.
_ROAD = "(?:highway|route|road)"
_STATE = "|".join(state.lower() for state in US_STATES if state.lower() not in STREET_WORDS)
HIGHWAYS = {
    "county road": rf"county(?: {_ROAD})?|close rue",
    "township road": rf"township(?: {_ROAD})?",
    "farm road": rf"(?:fm|f m|rm|(?:farm|ranch)(?: to)? market)(?: {_ROAD})?|farm road",
    "highway": (
        rf"(?:us|u south|state|interstate|ih|i|sh|{_STATE})(?: {_ROAD})?"
        r"|(?:street )?(?:highway|route)|street road|senior"
    ),
}
