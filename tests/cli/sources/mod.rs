//! Flux's sources: ignore rules, includes, generated artifacts and fetching.
