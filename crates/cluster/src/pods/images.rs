//! What a pod pulls. A listed pod keeps this only for `--probe`.

use crate::image::split_image;
use crate::model::PodSpec;

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Images {
    /// Without those that the kubelet never pulls.
    pub pulls: Box<[Pull]>,
    pub has_pull_secrets: bool,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Pull {
    pub image: Box<str>,
    /// The kubelet asks the registry even if its node holds the image.
    pub is_always: bool,
}

impl Images {
    pub(crate) fn of(spec: &PodSpec) -> Self {
        let pulls = spec.all_containers().filter(|own| !own.image.is_empty()).filter_map(|own| {
            let is_always = match &*own.image_pull_policy {
                "Never" => return None,
                "" => matches!(split_image(&own.image).1, None | Some("latest")),
                policy => policy == "Always",
            };
            Some(Pull { image: own.image.as_str().into(), is_always })
        });
        Self { pulls: pulls.collect(), has_pull_secrets: !spec.image_pull_secrets.is_empty() }
    }
}
