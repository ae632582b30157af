//! The types and calls that `wit/crew.wit` declares.

wit_bindgen::generate!({
    world: "role",
    pub_export_macro: true,
    default_bindings_module: "glm_crew_sdk::bindings",
});
