add_executable(train_loader c/train_loader.c)
target_link_libraries(train_loader PRIVATE feedline)

add_executable(quickstart c/quickstart.c)
target_link_libraries(quickstart PRIVATE feedline)

add_executable(evaluate c/evaluate.c)
target_link_libraries(evaluate PRIVATE feedline ZLIB::ZLIB)

add_executable(frame_server c/frame_server.c)
target_link_libraries(frame_server PRIVATE feedline CUDA::cudart_static Threads::Threads)
