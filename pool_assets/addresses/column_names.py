"""The columns that each of our fields is known by, best first, separated by spaces."""

ADDRESS_NAMES = {
    "number": (
        "situs_number situs_num situs_no site_number AddNo_Full addr:housenumber house_number "
        "house_num house_no street_number street_num street_no address_number addr_num addr_number "
        "Add_Number st_num st_number building_number number numero num no nr hausnummer"
    ),
    "number_suffix": "rep AddNum_Suf number_suffix house_number_suffix num_suffix",
    "street": (
        "situs_street situs_street_name site_street StNam_Full addr:street street full_street_name "
        "street_full nom_voie street_name st_name str_name road road_name addr:place calle rue "
        "voie strasse"
    ),
    "street_direction": (
        "St_PreDir predir pre_direction street_predir street_dir street_direction street_prefix "
        "st_dir"
    ),
    "street_pretype": "St_PreTyp",
    "street_type": ("St_PosTyp street_type street_suffix st_type st_suffix str_type road_type"),
    "street_postdirection": "St_PosDir postdir post_direction street_postdir",
    "unit": (
        "situs_unit site_unit unit addr:unit unit_number unit_num unit_no apartment apt apt_number "
        "apt_no apt_suite apt_unit flat suite address_2 address_line_2 street_2 street_address_2"
    ),
    "city": (
        "situs_city site_city property_city prop_city postal_city Post_City Post_Comm addr:city "
        "city town city_town town_city nom_commune Inc_Muni municipality locality suburb commune "
        "ville municipio ciudad"
    ),
    "region": (
        "situs_state site_state property_state addr:state addr:province state region province "
        "state_province state_code provincia"
    ),
    "postcode": (
        "situs_zip situs_zip_code site_zip property_zip prop_zip addr:postcode postcode "
        "postal_code zip_code zip zip5 zip_postal_code code_postal codigo_postal plz"
    ),
    "address": (
        "situs_address situs_addr situs site_address site_addr property_address prop_addr "
        "service_address street_address address_line_1 address_1 street_1 address full_address "
        "full_addr addr:full addr customer_address home_address adresse direccion"
    ),
    "address_levels": "address_levels",
}
_KEY = (
    "parcel_key parcel_id apn pid pin parcel_number parcel_num parcel_no parcel ain cad_parcelles "
    "refcat"
)
_USE = "use land_use use_desc use_description use_type property_type property_use current_use"
ROLE_NAMES = {
    "addresses": ADDRESS_NAMES | {"parcel_key": _KEY, "use": f"{_USE} Addr_Type address_type"},
    "parcels": ADDRESS_NAMES | {"parcel_key": f"{_KEY} id", "use": _USE},
    "buildings": ADDRESS_NAMES | {"use": f"{_USE} building building_type class subtype usage"},
    "streets": {
        "name": "name full_name street_name st_name street road_name",
        "kind": "kind highway fclass class road_class road_type subtype",
    },
    "postcodes": {
        "postcode": ADDRESS_NAMES["postcode"] + " ZCTA5CE20 ZCTA5CE10 zcta5 zcta",
        "city": ADDRESS_NAMES["city"] + " PO_NAME",
        "region": ADDRESS_NAMES["region"] + " stusps",
    },
    "suppress": {
        field: f"{names} mailing_{field} billing_{field} shipping_{field}"
        for field, names in ADDRESS_NAMES.items()
    },
}
