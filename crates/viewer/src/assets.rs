//! The files that pages load, all embedded.

use crate::http::Response;

const SCRIPT: &str = "text/javascript; charset=utf-8";
const TEXT: &str = "text/plain; charset=utf-8";

const LICENCES: &str = concat!(
    include_str!("../assets/vendor/lightweight-charts.NOTICE"),
    "\n",
    include_str!("../assets/vendor/lightweight-charts.LICENSE"),
    "\n\nThe typeface Inter\n\n",
    include_str!("../assets/vendor/inter.LICENSE"),
);

pub(crate) fn find(name: &str) -> Option<Response> {
    let (media_type, body): (_, &[u8]) = match name {
        "viewer.css" => ("text/css; charset=utf-8", include_bytes!("../assets/viewer.css")),
        "live.js" => (SCRIPT, include_bytes!("../assets/live.js")),
        "chart.js" => (SCRIPT, include_bytes!("../assets/chart.js")),
        "icon.svg" => ("image/svg+xml", include_bytes!("../assets/icon.svg")),
        "inter.woff2" => ("font/woff2", include_bytes!("../assets/vendor/inter.woff2")),
        "lightweight-charts.js" => {
            (SCRIPT, include_bytes!("../assets/vendor/lightweight-charts.js"))
        }
        "licences.txt" => (TEXT, LICENCES.as_bytes()),
        _ => return None,
    };
    Some(Response::asset(media_type, body))
}
