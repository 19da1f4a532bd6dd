#pragma once

#include <map>
#include <set>

#include "messages/interfaces/tool_server.hpp"

namespace troupe::core::mcp {

/// Gathers the pages of `tools/list`.
class listing {
public:
  /// Adds a page and returns the next page's cursor, which is empty after the
  /// last page.
  result<std::string> add(const value& page);

  tool_list take();

  /// Each tool's schema as the server wrote it, which allows less than the one
  /// that models are given.
  std::map<std::string, value> schemas;

private:
  std::vector<tool_spec> tools_;
  std::set<std::string> cursors_;
  std::size_t size_ = 0;
};

} // namespace troupe::core::mcp
