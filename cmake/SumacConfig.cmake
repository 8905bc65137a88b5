# The library is shared and its dependencies are private, so there is nothing more to find.
include("${CMAKE_CURRENT_LIST_DIR}/SumacTargets.cmake")
