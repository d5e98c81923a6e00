# Writes the text of KERNEL into HEADER as a string constant.
file(READ ${KERNEL} text)
get_filename_component(name ${KERNEL} NAME_WE)
file(WRITE ${HEADER} "#pragma once
#include <string_view>
namespace kiln::cl_text {
inline constexpr std::string_view ${name} = R\"kiln_cl(${text})kiln_cl\";
}
")
