#pragma once

// The keys that give a loop its items.

#include "config/key_table.hpp"
#include "flows/step.hpp"

namespace troupe::core::config::keys_of {

/// The keys that give a `loop` its items. The public struct is
/// `loop_options`.
template <class Given = void>
inline constexpr auto items = make_table<core::step, Given>({
    {key{"over", types::shape(R"({"not": {"type": "object"}})"),
         "The items: a list, or a variable's name."},
     own_reader, TROUPE_FIELD(over)},
    {key{"lines", types::text,
         "The items are the non-blank lines of this variable."},
     own_reader, TROUPE_FIELD(lines)},
    {key{"glob", types::text,
         "The items are the matching files of the workspace."},
     own_reader, TROUPE_FIELD(glob)},
    {key{"from_file", types::text,
         "The items are the non-blank lines of this file of the launch "
         "directory."},
     own_reader, TROUPE_FIELD(from_file)},
    {key{"from_csv", types::text,
         "The items are the rows of this file, each a mapping from the "
         "header's names."},
     own_reader, TROUPE_FIELD(from_csv)},
    {key{"var_name", types::trimmed_text, "The item's variable."}.by_default(
         R"("item")"),
     own_reader, TROUPE_FIELD(var_name)},
    {key{"from_jsonl", types::text,
         "The items are the JSON values of this file, one on each line."},
     own_reader, TROUPE_FIELD(from_jsonl)},
    {key{"encoding", types::trimmed_text,
         "The encoding of the loop's file, such as shift_jis."},
     own_reader, TROUPE_FIELD(encoding)},
    {key{"delimiter", types::text,
         "The character between the cells of from_csv, or the word tab."},
     own_reader, TROUPE_FIELD(delimiter)},
    {key{"header",
         types::shape(R"({"anyOf": ["@flag", "@count", {"type": "array", )"
                      R"("minItems": 1, "items": "@text"}]})"),
         "Whether from_csv starts with a header, or the header's line, or the "
         "columns' names if it has none."},
     own_reader, TROUPE_FIELD(header)},
    {key{"batch", types::count,
         "Take this many items at a time. The item is then a list."},
     own_reader, TROUPE_FIELD(batch)},
});

} // namespace troupe::core::config::keys_of
