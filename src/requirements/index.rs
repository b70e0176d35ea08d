//! Package indexes and tags that select a CUDA variant.

use super::location;
use crate::snapshot::FrameworkId;
use crate::util::units::{Variant, Version};

/// An index of PyTorch's or ONNX Runtime's, each of which serves one variant.
#[derive(Clone, Debug)]
pub struct Index {
    pub id: FrameworkId,
    pub variant: Variant,
    pub replaces_pypi: bool,
}

impl Index {
    /// From a URL such as `https://download.pytorch.org/whl/nightly/cu126`, or a mirror's. Many
    /// other projects have folders such as `cu126` too, so the address must name PyTorch.
    pub fn at(url: &str, replaces_pypi: bool) -> Option<Self> {
        if let Some((_, major)) = url.split_once("onnxruntime-cuda-") {
            let variant = Variant::new(format!("cuda{}", Version::leading(major)?));
            return Some(Self { id: FrameworkId::Onnxruntime, variant, replaces_pypi });
        }
        let index = Self::with_torch(url).filter(|_| names_pytorch(url))?;
        Some(Self { replaces_pypi, ..index })
    }

    /// For an index that torch must come from. Its address need not name PyTorch.
    pub fn with_torch(url: &str) -> Option<Self> {
        let is_page = |part: &str| {
            ["", "simple", "+simple", "torch"].contains(&part) || part.ends_with(".html")
        };
        let folder = location::segments(url).into_iter().rfind(|part| !is_page(part))?;
        folder.split('-').find_map(Self::of_variant)
    }

    /// PyTorch's index for `cpu`, `cu126` and the like.
    pub fn of_variant(name: &str) -> Option<Self> {
        let variant = Variant::new(name);
        let is_known =
            variant.is_cpu() || variant.other_maker().is_some() || variant.cuda().is_some();
        is_known.then_some(Self { id: FrameworkId::Torch, variant, replaces_pypi: true })
    }
}

/// Mirrors say `pytorch` or `pytorch-wheels`. Projects on top of it say `torch-2.1`, `pytorch3d` or
/// `pytorch-geometric`.
fn names_pytorch(url: &str) -> bool {
    const FILLERS: [&str; 12] = [
        "download", "org", "whl", "wheels", "nightly", "test", "pypi", "mirror", "proxy", "remote",
        "cache", "virtual",
    ];
    let is_torch = |word: &str| ["pytorch", "torch"].contains(&word);
    let is_its_name = |name: &str| {
        let mut words = name.split(['-', '_', '.']);
        words.clone().any(is_torch)
            && words.all(|word| {
                is_torch(word) || FILLERS.contains(&word) || Index::of_variant(word).is_some()
            })
    };
    location::host(url).split('.').any(is_its_name)
        || location::segments(url).iter().any(|part| is_its_name(&part.to_ascii_lowercase()))
}

/// PyPI itself, or the host of its files.
pub fn is_pypi(url: &str) -> bool {
    ["pypi.org", "pypi.python.org", "files.pythonhosted.org"].contains(&&*location::host(url))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pytorchs_index_and_its_mirrors_give_their_variant() {
        for (url, variant) in [
            ("https://download.pytorch.org/whl/nightly/cu126/", "cu126"),
            ("https://download.pytorch.org/whl/cu113/torch_stable.html", "cu113"),
            ("https://download.pytorch.org/whl/cpu/torch/", "cpu"),
            ("https://download.pytorch.org/whl/rocm6.3", "rocm6.3"),
            ("https://mirror.example/pytorch-wheels/cu121", "cu121"),
            ("https://me:pw@mirror.example:${PORT}/download.pytorch.org/whl/xpu", "xpu"),
            ("https://mirror.example/repository/pytorch-cu118-proxy/simple", "cu118"),
        ] {
            assert_eq!(Index::at(url, false).unwrap().variant.as_str(), variant, "{url}");
        }
    }

    #[test]
    fn other_projects_folders_are_not_pytorchs() {
        for url in [
            "https://example.org/llama-cpp-python/whl/cpu",
            "https://example.org/whl/cu124/torch2.4/",
            "https://example.org/wheels/torch-2.1/cu118/repo.html",
            "https://example.org/whl/torch-2.1.0+cu118.html",
            "https://pytorch-extension.example.org/release-whl/stable/cpu/",
            "https://example.org/pytorch3d/wheels/cu118",
            "https://pytorch:pw@example.org/whl/cu118",
        ] {
            assert!(Index::at(url, false).is_none(), "{url}");
        }
    }
}
