# Rearranges the staged files where Debian differs from a plain installation.
set(share "${CPACK_TEMPORARY_DIRECTORY}/usr/share")
file(RENAME "${share}/zsh/site-functions" "${share}/zsh/vendor-completions")
file(RENAME "${share}/doc/ringway/CHANGELOG.md" "${share}/doc/ringway/changelog")
execute_process(COMMAND gzip -9n man/man1/ringway.1 doc/ringway/changelog
                WORKING_DIRECTORY "${share}" COMMAND_ERROR_IS_FATAL ANY)
# Directories would otherwise follow the builder's umask.
execute_process(COMMAND chmod -R u=rwX,go=rX "${CPACK_TEMPORARY_DIRECTORY}" COMMAND_ERROR_IS_FATAL ANY)
