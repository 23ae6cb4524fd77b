def control(controls):
    sled = controls.body("sled")  # position, orientation, velocity, angular_velocity
    shaft = controls.joint("shaft")  # position, speed, and the last step's force, torque, motor
    controls.set_force("thrust", force=-50 * sled.velocity, torque=[0, 0, 0])
    controls.set_motor("shaft", 3.0 if abs(shaft.motor) < 60 and controls.time > 1 else 0.5)


distsim.Simulation(scene).run(control=control)
