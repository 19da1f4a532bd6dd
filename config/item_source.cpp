// Reads the keys that give a loop its items.

#include "config/loading.hpp"
#include "messages/text/text.hpp"

namespace troupe::core::config {
namespace {

using source = item_source::source;

void read_source(file_scope& file, fields& keys, const location& where,
                 item_source& into) {
  int sources = 0;
  for (const auto& [wanted, from] :
       {std::pair{&keys_of::items<>["over"], source::over},
        std::pair{&keys_of::items<>["lines"], source::lines},
        std::pair{&keys_of::items<>["from_file"], source::file},
        std::pair{&keys_of::items<>["from_csv"], source::csv},
        std::pair{&keys_of::items<>["glob"], source::glob}}) {
    const auto* found = keys.peek(*wanted);
    if (found != nullptr && ++sources > 1)
      file.report.error(found->key->where, "a loop has one source of items");
    if (found != nullptr && from == source::over && found->content->is_list()) {
      into.list = share(to_value(*keys.take(*wanted)));
    } else if (const auto written = keys.text(*wanted)) {
      auto name = trim(*written);
      const bool is_variable = from == source::over || from == source::lines;
      if (is_variable && name.starts_with("{{") && name.ends_with("}}"))
        name = trim(name.substr(2, name.size() - 4));
      into.from = from;
      into.named = is_variable ? text_template::literal(std::string{name})
                               : file.parse(name);
    }
  }
  if (sources == 0)
    file.report.error(where, "this loop has no items",
                      "give it over, lines, glob, from_file or from_csv");
}

void note_fields_read(const node& written, item_source& loop) {
  const text_template text{written.text};
  for (const auto& piece : text.pieces())
    if (piece.name.starts_with(loop.var_name + "."))
      loop.fields_read.push_back(piece.name.substr(loop.var_name.size() + 1));
  for (const auto& item : written.items)
    note_fields_read(*item, loop);
  for (const auto& entry : written.entries)
    note_fields_read(*entry.content, loop);
}

} // namespace

void read_item_source(file_scope& file, const node& whole, fields& keys,
                      const location& where, step& into, item_source& loop) {
  read_source(file, keys, where, loop);
  loop.var_name =
      keys.text(keys_of::items<>["var_name"]).value_or(loop.var_name);
  keys_of::items<>.read(file.source(keys), into);
  if (loop.from == source::csv)
    note_fields_read(whole, loop);
}

} // namespace troupe::core::config
