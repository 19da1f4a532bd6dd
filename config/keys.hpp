#pragma once

// The table of the workflow language's keys. The loader, the JSON Schema, the
// C++ lowering and the check of a provider's keys all follow from it.
//
// A row is `{key, storage, public field}`, and the last two are optional.
// - The key (key.hpp) has the name, the aliases, the type and the description.
// - The storage (key_table.hpp) says where the loader puts the value:
//   `by_name<T>`, `member<&a::b>`, or `own_reader` if the key is irregular.
// - `TROUPE_FIELD` names the field of the public struct that the lowering
//   writes as this key.
//
// Add a row after the rows that are read, and do not reorder rows. The lowering
// writes keys in this order, and a library run resumes only if the digest of
// the lowered keys is unchanged.
//
// Each table is a template on `Given`, the public struct that the lowering
// writes. The loader leaves that out, and names a key as
// `keys_of::agent<>["role"]`.

#include "config/keys/agent.hpp"
#include "config/keys/items.hpp"
#include "config/keys/models.hpp"
#include "config/keys/sandbox.hpp"
#include "config/keys/steps.hpp"
#include "config/keys/tools.hpp"
#include "config/keys/workflow.hpp"
