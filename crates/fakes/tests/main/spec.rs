//! The check of a fake against its vendor's specification.

use std::sync::Arc;

use checkrein_fakes::{Call, ProjectX, Reply, Spec, TestClock};
use serde_json::{Value, json};

fn complaints(path: &str, request: Value, reply: Value) -> Vec<String> {
    let order = json!({"schema": {"$ref": "#/definitions/Order"}, "in": "body"});
    let document = json!({
        "swagger": "2.0",
        "paths": {"/order": {"post": {"parameters": [order], "responses": {"200": order}}}},
        "definitions": {"Order": {"type": "object", "required": ["size"], "properties": {
            "size": {"type": "integer", "format": "int32"}, "side": {"enum": [0, 1]}, "tag": {"type": "string"},
        }}},
    });
    let call = Call { method: "POST".into(), path: path.into(), body: request, ..Call::default() };
    Spec::check(&[Spec::new(document, &[])], &call, &Reply::ok(reply))
}

#[test]
fn each_departure_from_a_specification_is_named() {
    let good = json!({"size": 1, "side": 0, "tag": null});
    assert_eq!(complaints("/order", good.clone(), good.clone()), [""; 0]);
    assert_eq!(
        complaints("/other", good.clone(), good.clone()),
        ["POST /other: there is no such operation"]
    );

    let found = complaints(
        "/order",
        json!({"size": 3_000_000_000_u32, "side": 2, "qty": 1}),
        json!({"extra": 1}),
    );

    let expected = [
        "request.size cannot be 3000000000",
        "request.side cannot be 2",
        "request.qty is not a field",
        "reply.size is missing",
    ];
    assert_eq!(found, expected.map(|what| format!("POST /order: {what}")));
}

#[test]
#[ignore = "needs the vendors' specifications in CHECKREIN_TEST_DATA"]
fn the_fake_projectx_is_held_to_its_specification() {
    assert!(ProjectX::new(Arc::new(TestClock::default())).server.has_specs());
}
