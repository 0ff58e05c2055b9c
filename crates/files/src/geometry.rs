//! A geometry's coordinate system, without which its bytes do not say where it is.
//!
//! Writers put it in the file's `geo` metadata, in a GeoArrow extension type, or in Parquet's own
//! types. Here each becomes the extension type, spelled in one way, so that the engine compares it.

use arrow_schema::Field;
use arrow_schema::extension::{EXTENSION_TYPE_METADATA_KEY, EXTENSION_TYPE_NAME_KEY};
use parquet::basic::LogicalType;
use serde_json::{Value as Json, json};

/// Longitude and latitude. These formats keep that order under either name.
const DEFAULT_SYSTEM: &str = "OGC:CRS84";
const SAME_AS_THE_DEFAULT: &str = "EPSG:4326";

/// GeoParquet's description of a file's columns. Null if it has none.
pub(crate) struct GeoMetadata(Json);

impl GeoMetadata {
    pub fn new(written: Option<&str>) -> GeoMetadata {
        GeoMetadata(parsed(written))
    }

    /// A field that is no geometry stays as it is.
    pub fn annotate(&self, mut field: Field, in_parquet: Option<&LogicalType>) -> Field {
        let described = &self.0["columns"][field.name()];
        let declared = field.extension_type_name().filter(|it| it.starts_with("geoarrow."));
        let or_default =
            |system: &Option<String>| json!(system.as_deref().unwrap_or(DEFAULT_SYSTEM));
        let (system, edges) = match in_parquet {
            // A null is unknown, and only a missing one is the default.
            _ if described.is_object() => (
                described.get("crs").cloned().unwrap_or(DEFAULT_SYSTEM.into()),
                described["edges"].clone(),
            ),
            _ if declared.is_some() => {
                let mut parameters = parsed(field.extension_type_metadata());
                let mut take = |name| parameters.get_mut(name).map(Json::take).unwrap_or_default();
                (take("crs"), take("edges"))
            }
            Some(LogicalType::Geometry(it)) => (or_default(&it.crs), Json::Null),
            Some(LogicalType::Geography(it)) => {
                let edges = it.algorithm.unwrap_or_default().to_string().to_lowercase();
                (or_default(&it.crs), edges.into())
            }
            _ => return field,
        };
        let encoding = described["encoding"].as_str().unwrap_or("wkb").to_lowercase();
        let name = declared.map_or(format!("geoarrow.{encoding}"), str::to_owned);
        let mut parameters = json!({"crs": identified(system), "edges": edges});
        if let Some(parameters) = parameters.as_object_mut() {
            parameters.retain(|_, value| !value.is_null() && *value != "planar");
        }
        field.metadata_mut().insert(EXTENSION_TYPE_NAME_KEY.to_owned(), name);
        field.metadata_mut().insert(EXTENSION_TYPE_METADATA_KEY.to_owned(), parameters.to_string());
        field
    }
}

/// By its code where it has one, since two versions of PROJ describe one system in other words.
fn identified(system: Json) -> Json {
    let text = |json: &Json| json.as_str().map_or(json.to_string(), str::to_owned);
    let code = match system {
        Json::Object(mut description) => match description.get("id") {
            Some(id) => format!("{}:{}", text(&id["authority"]), text(&id["code"])),
            None => {
                description.remove("$schema");
                return description.into();
            }
        },
        Json::String(written) => match parsed(Some(&written)) {
            description @ Json::Object(_) => return identified(description),
            _ => written.replace("srid:", "EPSG:").replace("epsg:", "EPSG:"),
        },
        unknown => return unknown,
    };
    if code == SAME_AS_THE_DEFAULT { DEFAULT_SYSTEM.into() } else { code.into() }
}

fn parsed(written: Option<&str>) -> Json {
    written.and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default()
}
