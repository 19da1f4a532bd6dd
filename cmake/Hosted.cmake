# The hosted sandboxes, and the libraries that only they need.
file(GLOB_RECURSE hosted_sources CONFIGURE_DEPENDS providers/hosted/*.cpp)
target_sources(troupe_providers PRIVATE ${hosted_sources})
